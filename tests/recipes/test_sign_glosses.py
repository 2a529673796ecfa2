import re

from handshape.signs.entries import validate_gloss
from recipes.calibration.sign_dictionary import read_clips
from recipes.calibration.sign_glosses import get_readable_gloss


def test_concatenated_words_are_separated():
    stems = "hesheit", "thankyou", "glasscup", "ime", "apple"
    assert list(map(get_readable_gloss, stems)) == ["he/she/it", "thank you", "glass (cup)", "I/me", "apple"]


def test_each_gloss_is_valid_and_has_the_letters_of_its_file_name(shared_directory):
    for clip in read_clips(shared_directory / "data/train"):
        gloss = get_readable_gloss(clip.gloss)
        assert (validate_gloss(gloss), re.sub("[^a-z]", "", gloss.lower())) == (gloss, clip.gloss)
