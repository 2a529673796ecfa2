"""Which hand, video and coder an ELAN file means: what the user or the file says, or an error with the choices."""

import csv
import io
import shutil

import pytest

from handshape import Side
from handshape.annotation import edits
from handshape.annotation.copies import create_second_coding, remap_tiers
from handshape.annotation.discovery import find_video_eaf_pairs, get_sidecar_eaf_path
from handshape.annotation.document import Document
from handshape.annotation.eaf import Eaf
from handshape.annotation.model import EditError
from handshape.annotation.selection import AmbiguityError, Selection
from handshape.annotation.suggestions import check_suggestion_target
from handshape.annotation.training_labels import load_training_annotations
from handshape.elan.xml_tree import EafError
from handshape_app.cli import main
from support.eaf_files import TIME_MAP, assert_valid_eaf, write_blank_video, write_simple_eaf

RIGHT, LEFT = Side.RIGHT, Side.LEFT
TIER = "Handshape right"
A, B = [(0, 400, "A")], [(0, 400, "B")]


@pytest.fixture
def run_export(capsys):
    """Return the exit status, the given columns of the printed table, and standard error."""

    def run(columns, *arguments):
        status = main(["export", *map(str, arguments)])
        output, errors = capsys.readouterr()
        return status, sorted(tuple(map(row.get, columns)) for row in csv.DictReader(io.StringIO(output))), errors

    return run


@pytest.fixture
def two_cameras(tmp_path):
    for brightness, name in enumerate(["camA.mp4", "camB.mp4"]):
        write_blank_video(tmp_path / name, brightness=100 * brightness)
    tiers = {(f"{TIER} A", "A"): A, (f"{TIER} B", "B"): B}
    return write_simple_eaf(tmp_path / "talk.eaf", tiers, {"camA.mp4": 0, "camB.mp4": 1000})


@pytest.mark.parametrize(
    ("right", "left"),
    [
        ("Handform rechts", "Handform links"),
        ("Handvorm rechterhand", "Handvorm linkerhand"),
        ("HS main droite", "HS main gauche"),
        ("handshape derecha", "handshape izquierda"),
        ("Handform höger", "Handform vänster"),
        ("Handshape правая", "Handshape левая"),
        ("Handshape 右手", "Handshape 左手"),
        ("Handform dominant", "Handform nicht-dominant"),
        ("HS mano dominante", "HS mano no dominante"),
        ("Handshape", "Handshape lefthand"),
        (("Handshape R L", "L"), ("Handshape L L", "L")),
    ],
)
def test_a_tiers_hand_is_recognised(right, left, tmp_path, run_export):
    path = write_simple_eaf(tmp_path / "a.eaf", {left: B, right: A})
    assert run_export(["hand", "label"], path) == (0, [("left", "B"), ("right", "A")], "")


def test_a_dependent_tier_has_its_parents_hand(tmp_path, run_export):
    path = write_simple_eaf(tmp_path / "a.eaf", {"LH-gloss": A, "Handshape": B})
    path.write_text(path.read_text().replace('TIER_ID="Handshape"', 'TIER_ID="Handshape" PARENT_REF="LH-gloss"'))
    assert run_export(["hand", "label"], path)[1] == [("left", "B")]


@pytest.mark.parametrize("right", ["Handshape 1", TIER])
def test_tiers_that_would_share_a_hand_must_be_named(right, tmp_path, run_export):
    path = write_simple_eaf(tmp_path / "a.eaf", {right: A, "Handshape 2": B})
    for options in [], ["--left-tier", "misspelt"]:
        status, rows, errors = run_export(["hand"], path, *options)
        assert (status, rows, "'Handshape 2'" in errors) == (1, [], True)
    assert run_export(["hand", "label"], path, "--left-tier", "Handshape 2")[1] == [("left", "B"), ("right", "A")]
    with pytest.raises(AmbiguityError, match="--left-tier"):
        Document.open(path)
    document = Document.open(path, None, Selection(left_tiers=("Handshape 2",)))
    document.apply(edits.create_annotation(document, TIME_MAP, LEFT, 20, 30, "C"))
    document.save()
    assert run_export(["hand", "label"], path)[1] == [("left", "B"), ("left", "C"), ("right", "A")]


def test_an_option_makes_any_tier_a_handshape_tier(tmp_path, run_export):
    path = write_simple_eaf(tmp_path / "a.eaf", {"Конфигурация": A})
    assert run_export(["hand", "label"], path, "--left-tier", "Конфигурация")[1] == [("left", "A")]


def test_a_participants_video_is_asked_for_once(two_cameras, tmp_path, run_export):
    for video in None, "camC.mp4":
        with pytest.raises(AmbiguityError, match=r"'camA\.mp4', 'camB\.mp4'.*--video"):
            load_training_annotations(two_cameras, Selection("B", video=video))
    status, _, errors = run_export([], two_cameras, "--participant", "B", "--crops", tmp_path / "crops")
    assert (status, "'camA.mp4', 'camB.mp4'" in errors) == (1, True)
    columns = "participant", "video", "offset_ms"
    assert run_export(columns, two_cameras)[1] == [("A", "", ""), ("B", "", "")]
    for video in "camB.mp4", None, str(tmp_path / "camB.mp4"):
        (decision,) = load_training_annotations(two_cameras, Selection("B", video=video))
        assert (decision.video.name, decision.start, decision.label) == ("camB.mp4", 1, "B")
    assert_valid_eaf(two_cameras)
    assert run_export(columns, two_cameras)[1] == [("A", "", ""), ("B", "camB.mp4", "1000")]


def test_a_missing_camera_does_not_select_the_other(two_cameras, tmp_path):
    (tmp_path / "camB.mp4").unlink()
    with pytest.raises(AmbiguityError):
        load_training_annotations(two_cameras, Selection("B"))
    with pytest.raises(EafError, match=r"camB\.mp4, cannot be found"):
        load_training_annotations(two_cameras, Selection("B", video="camB.mp4"))


def test_a_stored_video_selects_its_participant_and_is_not_silently_changed(two_cameras, tmp_path):
    first, second = tmp_path / "camA.mp4", tmp_path / "camB.mp4"
    problems = []
    assert (list(find_video_eaf_pairs(tmp_path, problems)), "several videos" in problems[0]) == ([], True)
    Document.open(two_cameras, first, Selection("A")).save()
    for selection in Selection(), Selection("A"):
        with pytest.raises(AmbiguityError, match=r"camA\.mp4 is the stored video"):
            Document.open(two_cameras, second, selection)
    (document := Document.open(two_cameras, second, Selection("B"))).save()
    assert [Document.open(two_cameras, video).tier_mapping.participant for video in (first, second)] == ["A", "B"]
    with pytest.raises(EditError, match=r"camA\.mp4"):
        remap_tiers(document, Eaf.read(two_cameras).detect_tier_mapping(Selection("A")), rename=False)
    Document.open(two_cameras, second, Selection("A", video="camB.mp4")).save()
    assert load_training_annotations(two_cameras, Selection("A"))[0].video == second


def test_another_video_of_the_same_name_is_refused_but_a_copy_is_not(tmp_path):
    first, second = (write_blank_video(tmp_path / f"s{n}/video.mp4", brightness=100 * n) for n in (1, 2))
    Document.open(path := tmp_path / "s1/video.eaf", first).save()
    (tmp_path / "copy").mkdir()
    copy = shutil.copy(first, tmp_path / "copy/video.mp4")
    shutil.copy(path, tmp_path / "s2/video.eaf")
    assert get_sidecar_eaf_path(second).name == "video 2.eaf"
    for _ in "linked video exists", "linked video is gone":
        with pytest.raises(EafError, match=r"annotates .*video\.mp4, not .*s2"):
            check_suggestion_target(path, second)
        assert check_suggestion_target(path, copy).video == copy
        first.unlink(missing_ok=True)


@pytest.mark.parametrize(
    ("name", "coder"), [("talk second coding", "second coding"), ("talk_CD", "CD"), ("other/talk", "second coding")]
)
def test_a_second_coding_is_counted_apart(name, coder, tmp_path, run_export):
    (tmp_path / "other").mkdir()
    video = write_blank_video(tmp_path / "talk.mp4")
    first = Document.open(write_simple_eaf(tmp_path / "talk.eaf", {TIER: A}), video)
    second = create_second_coding(first, tmp_path / f"{name}.eaf", keep_times=True)
    second.apply(edits.set_label(second, second.get_annotations(RIGHT), "A"))
    second.save()
    assert (first.coder, Document.open(second.path).coder, load_training_annotations(second.path)[0].coder) == (
        "",
        coder,
        coder,
    )
    expected = sorted([("coding 1", "1", "1.0"), (coder, "1", "1.0")])
    assert run_export(["coder", "count", "share"], tmp_path, "--summary", "-")[:2] == (0, expected)
    assert run_export(["coder"], tmp_path, "--coder", coder)[1] == [(coder,)]


@pytest.mark.parametrize(("annotator", "expected"), [("", ["coding 1", "coding 2"]), ("AB", ["AB", "AB 2"])])
@pytest.mark.parametrize("has_videos", [False, True])
def test_copies_of_a_coding_are_never_pooled(annotator, expected, has_videos, tmp_path, run_export):
    video = write_blank_video(tmp_path / "source.mkv")
    for directory in tmp_path / "one", tmp_path / "two":
        directory.mkdir()
        write_simple_eaf(directory / "talk.eaf", {(TIER, "", annotator): A})
        if has_videos:
            shutil.copy(video, directory / "talk.mp4")
    assert run_export(["coder", "count"], tmp_path, "--summary", "-")[1] == [(name, "1") for name in expected]


def test_codings_of_different_videos_or_signers_are_pooled(tmp_path, run_export):
    for number, annotator in enumerate(["AB", "CD"]):
        write_blank_video(tmp_path / annotator / "talk.mp4", brightness=100 * number)
        write_simple_eaf(tmp_path / annotator / "talk.eaf", {(TIER, "S1", annotator): A})
    write_simple_eaf(tmp_path / "AB/other signer.eaf", {(TIER, "S2", "AB"): A})
    assert run_export(["coder", "count"], tmp_path, "--summary", "-") == (0, [("", "3")], "")


def test_two_coders_in_one_file_are_told_apart(tmp_path, run_export):
    write_blank_video(tmp_path / "talk.mp4")
    path = write_simple_eaf(tmp_path / "a.eaf", {(f"{TIER} 1", "", "AB"): A, (f"{TIER} 2", "", "CD"): A})
    assert run_export(["coder", "count"], path, "--summary", "-")[1] == [("AB", "1"), ("CD", "1")]
    with pytest.raises(AmbiguityError, match=r"'AB', 'CD'.*--coder"):
        load_training_annotations(path)
    assert [decision.coder for decision in load_training_annotations(path, Selection(coder="CD"))] == ["CD"]
    assert Document.open(path, None, Selection(coder="CD")).coder == "CD"
