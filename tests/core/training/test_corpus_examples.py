"""`handshape teach` on ELAN files and directories of them."""

import re
import shutil
from dataclasses import replace
from itertools import islice

from handshape import Profile, Side, open_media, profile_path
from handshape.annotation import edits
from handshape.annotation.document import Document
from handshape.annotation.model import Field, TierRole
from handshape.corrections.model import Corrections, get_video_corrections_path
from handshape.media.writer import write_video
from handshape_app.cli import main
from handshape_resources import DEMO_CLIP_PATH
from support.eaf_files import write_simple_eaf


def get_examples():
    return Profile.load(profile_path()).examples if profile_path().exists() else ()


def test_a_corpus_teaches_its_decisions_and_never_its_name(clip_path, tmp_path, capsys):
    shutil.copy(clip_path, tmp_path / "talk.mp4")
    write_simple_eaf(tmp_path / "uncoded.eaf", {"Gloss": [(0, 900, "LATER")]})
    assert (main(["teach", str(tmp_path)]), get_examples()) == (1, ())
    assert "none of its .eaf files has a confirmed handshape" in capsys.readouterr().err
    write_simple_eaf(tmp_path / "coded.eaf", {"Handshape right": [(0, 900, "corner")]})
    assert main(["teach", str(tmp_path)]) == 0
    assert {example.label for example in get_examples()} == {"corner"}


def test_a_decision_is_read_with_the_saved_mirroring(clip_path, tmp_path):
    Corrections(mirrored=True).save(get_video_corrections_path(shutil.copy(clip_path, tmp_path / "talk.mp4")))
    path = write_simple_eaf(tmp_path / "talk.eaf", {"Handshape left": [(0, 900, "corner")]})
    assert main(["teach", str(path)]) == 0
    assert {example.label for example in get_examples()} == {"corner"}


def test_an_end_handshape_is_learned_from_a_stroke_in_the_first_half_of_its_gloss(tmp_path):
    frames = list(islice(open_media(DEMO_CLIP_PATH).frames(402), 30))  # the sign MEET, for a second
    frames += [replace(frames[0], picture=0 * frames[0].picture + 128)] * 60
    write_video(tmp_path / "talk.mp4", (replace(frame, index=n, time=n / 30) for n, frame in enumerate(frames)))
    document = Document.open(write_simple_eaf(tmp_path / "talk.eaf", {"Gloss": [(0, 3000, "MEET")]}))
    document.apply(edits.set_sign_label(document, document.signs[0], TierRole(Side.RIGHT, Field.END), "1/Z"))
    document.save()
    assert main(["teach", str(document.path)]) == 0
    times = [float(match[1]) for example in get_examples() if (match := re.search(r"at (\S+) s", example.source))]
    assert 0 < max(times) < 1
