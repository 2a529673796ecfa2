"""A directory's files, progress, search and relinking."""

import pytest

from core.annotation.test_sign_tiers import START, set_label, update_suggestions
from handshape import HandshapeError, Side
from handshape.annotation.corpus_index import CorpusIndex, find_corpus_directory
from handshape.annotation.discovery import get_sidecar_eaf_path
from handshape.annotation.document import Document
from handshape.annotation.eaf import Eaf
from handshape.annotation.lab_inventory import InventoryEntry, LabInventory
from handshape.annotation.model import Field, TierRole
from handshape.annotation.relinking import find_replacement_video, relink_directory
from support.eaf_files import assert_valid_eaf, find_lost_content, write_glossed_eaf, write_simple_eaf

GLOSSES = [(0, 1000, "HOUSE"), (1000, 2000, "ICE-CREAM")]


@pytest.fixture
def corpus(tmp_path):
    LabInventory((InventoryEntry("кулак", ("S",)),)).save(tmp_path)
    for name in "2--house.mp4", "new.mp4":
        (tmp_path / name).touch()
    document = Document.open(write_glossed_eaf(tmp_path / "2.eaf", {("Gloss", "Юля"): GLOSSES}, video="2--house.mp4"))
    document.add_feature_tiers()
    update_suggestions(document)
    set_label(document, 0, START, "кулак")
    set_label(document, 0, TierRole(Side.RIGHT, Field.FLEXION), "Curved")
    document.save()
    segments = [(0, 400, "S"), (600, 1000, "V/2"), (3000, 3400, "Y")]
    write_simple_eaf(tmp_path / "10.eaf", {("Gloss", "Ben"): GLOSSES, ("Handshape left", "Ben"): segments})
    (tmp_path / "bad.eaf").write_text("<")
    return CorpusIndex.open(tmp_path)


def test_files_are_in_natural_order_with_their_progress(corpus, tmp_path):
    progress = [(file.path.name, file.coded_count, file.sign_count) for file in corpus.files]
    assert progress == [("2.eaf", 1, 2), ("10.eaf", 2, 3), ("bad.eaf", 0, 0), ("new.eaf", 0, 0)]
    assert [file.find_video() for file in corpus.files] == [tmp_path / "2--house.mp4", None, None, tmp_path / "new.mp4"]
    assert ["bad.eaf" in problem for problem in corpus.problems] == [True]
    assert [corpus.get_adjacent_file(tmp_path / "2.eaf", step) for step in (-1, 1)] == [None, corpus.files[1]]
    assert find_corpus_directory(tmp_path / "session/a.eaf") == tmp_path


@pytest.mark.parametrize(
    ("criteria", "expected"),
    [
        ({"gloss": "house"}, [("2", 0), ("10", 0)]),
        ({"gloss": "i*_cr*", "signer": "ЮЛЯ"}, [("2", 1000)]),
        ({"gloss": "ice"}, []),
        ({"gloss": "(.["}, []),
        ({"handshape": "fist"}, [("2", 0), ("10", 0)]),
        ({"handshape": "Кулак"}, [("2", 0), ("10", 0)]),
        ({"handshape": "y"}, [("10", 3000)]),
        ({"handshape": "L"}, []),
        ({"handshape": "L", "include_suggestions": True}, [("2", 0), ("2", 1000)]),
        ({"feature": "curved"}, [("2", 0)]),
        ({"feature": "Flexion = FullyClosed"}, [("10", 0)]),
        ({"feature": "selected fingers=p"}, [("10", 3000)]),
    ],
)
def test_search(corpus, criteria, expected):
    assert [(hit.path.stem, hit.start) for hit in corpus.search(**criteria)] == expected


def test_an_unknown_feature_lists_the_known_ones(corpus):
    with pytest.raises(HandshapeError, match="thumb_position"):
        corpus.search(feature="colour=red")


def test_the_index_follows_unsaved_edits_until_the_file_is_read_again(corpus, tmp_path):
    document = Document.open(path := tmp_path / "2.eaf")
    set_label(document, 1, START, "O/0")
    assert corpus.get_lexicon(document).count_labels("house", True, Field.START) == {"кулак": 1, "S": 1}
    assert (corpus.get_file(path).coded_count, corpus.get_lexicon_entries()[1][0]) == (2, "ICE-CREAM")
    corpus.update_file(path)
    assert (corpus.search(handshape="O"), len(corpus.get_lexicon_entries())) == ([], 1)


def test_a_video_opens_the_file_that_links_to_it_or_has_its_stem(corpus, tmp_path):
    (tmp_path / "10.mov").touch()
    names = [get_sidecar_eaf_path(tmp_path / name).name for name in ("2--house.mp4", "10.mov", "new.mp4")]
    assert names == ["2.eaf", "10.eaf", "new.eaf"]


def test_relinking_a_directory_repairs_only_unambiguous_links(tmp_path):
    (directory := tmp_path / "corpus").mkdir()
    (far := tmp_path / "far/away").mkdir(parents=True)
    for name in "abcde":
        write_simple_eaf(directory / f"{name}.eaf", {"Gloss": GLOSSES}, f"{name}-take.mpg", origin_ms=40)
    original = write_simple_eaf(tmp_path / "original.eaf", {"Gloss": GLOSSES}, "a-take.mpg", origin_ms=40)
    videos = [directory / "A-take.mp4", directory / "b.mp4", far / "c-take.mpg"]
    for video in *videos, directory / "d-take.mp4", directory / "d-take.mov":
        video.touch()
    eaf = Eaf.read(directory / "a.eaf")
    assert find_replacement_video(eaf, eaf.links[0]) == videos[0]
    relinked, problems = relink_directory(directory, far.parent)
    assert [(link.origin_ms, video) for link, video in (Eaf.read(path).find_video() for path in relinked)] == [
        (40, video) for video in videos
    ]
    assert ("could be" in problems[0], "cannot be found" in problems[1]) == (True, True)
    assert_valid_eaf(relinked[0])
    assert [node[-3][0] for node in find_lost_content(original, relinked[0])] == ["MEDIA_DESCRIPTOR"]
