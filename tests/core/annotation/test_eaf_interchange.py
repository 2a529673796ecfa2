"""ELAN and this program see the same labels, times, videos and edits in one file."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import pytest
from lxml import etree

from core.annotation.test_suggestions import make_scripted_track
from handshape import Side, open_media
from handshape.annotation import edits
from handshape.annotation.document import Document
from handshape.annotation.eaf import Eaf
from handshape.annotation.model import Annotation, AnnotationStatus
from handshape.annotation.selection import AmbiguityError, Selection
from handshape.annotation.suggestions import plan_suggestion_update, write_suggestions
from handshape.annotation.training_labels import load_training_annotations
from handshape.classification.scores import LabelScore
from handshape.elan.time_map import FrameTimeMap
from handshape_app.cli import main
from support.eaf_files import (
    TIME_MAP,
    assert_valid_eaf,
    read_tier,
    write_blank_video,
    write_corpus_eaf,
    write_simple_eaf,
)

RIGHT = Side.RIGHT
TIER, SUGGESTION_TIER = "Handshape right", "Handshape right (suggested)"
PROPOSALS = [
    Annotation("", RIGHT, *times, AnnotationStatus.SUGGESTED, "", (LabelScore("L", 0.5),))
    for times in pairwise(range(0, 4000, 1000))
]


def edit_xml(path, edit):
    tree = etree.parse(path)
    edit(tree.getroot())
    tree.write(path, encoding="UTF-8")


def downgrade_metadata(root):
    (element,) = root.xpath("HEADER/PROPERTY[@NAME='handshape']")
    metadata = {
        key: value for key, value in json.loads(element.text).items() if key not in ("suggested", "videos", "coder")
    }
    element.text = json.dumps(metadata | {"version": 1})


def write_external_vocabulary_file(directory, version, has_ecv=True):
    """Write a file whose annotations a1 and a3 refer to the entries e1 (A) and e2 (B) of an external vocabulary."""
    path = write_simple_eaf(directory / "a.eaf", {TIER: [(0, 400, "A"), (400, 800, "B")]})
    text = path.read_text().replace('FORMAT="3.0" VERSION="3.0"', f'FORMAT="{version}" VERSION="{version}"')
    for name, number in ("a1", 1), ("a3", 2):
        references = f'EXT_REF="entry{number} page"' if version == "2.7" else f'EXT_REF="page" CVE_REF="e{number}"'
        text = text.replace(f'ANNOTATION_ID="{name}"', f'ANNOTATION_ID="{name}" {references}')
    references = [
        ("list", "ecv", "hs.ecv"),
        ("page", "resource_url", "page"),
        ("entry1", "cve_id", "e1"),
        ("entry2", "cve_id", "e2"),
    ]
    ending = "".join('<EXTERNAL_REF EXT_REF_ID="{}" TYPE="{}" VALUE="{}"/>'.format(*row) for row in references)
    ending = f'CONTROLLED_VOCABULARY_REF="hs"/><CONTROLLED_VOCABULARY CV_ID="hs" EXT_REF="list"/>{ending}'
    path.write_text(text.replace('TIME_ALIGNABLE="true"/>', ending))
    if has_ecv:
        entries = "".join(f'<CV_ENTRY CVE_ID="e{n}">{label}</CV_ENTRY>' for n, label in enumerate("ABC", 1))
        vocabulary = f'<CONTROLLED_VOCABULARY CV_ID="hs">{entries}</CONTROLLED_VOCABULARY>'
        (directory / "hs.ecv").write_text(f"<CV_RESOURCE>{vocabulary}</CV_RESOURCE>")
    return path


def read_references(path):
    """Return each annotation's text, its CVE_REF, and the values of its EXT_REFs."""
    root = etree.parse(path).getroot()
    values = {element.get("EXT_REF_ID"): element.get("VALUE") for element in root.iter("EXTERNAL_REF")}
    return [
        (element[0].text, element.get("CVE_REF"), {values[name] for name in element.get("EXT_REF", "").split()})
        for element in root.iter("ALIGNABLE_ANNOTATION")
    ]


@pytest.mark.parametrize("version", ["2.7", "2.8", "3.0"])
@pytest.mark.parametrize(
    ("has_ecv", "label", "entry_id"), [(True, "B", "e2"), (True, "C", "e3"), (True, "new", None), (False, "B", "e2")]
)
def test_a_reference_follows_the_label_in_the_versions_form(version, has_ecv, label, entry_id, tmp_path):
    document = Document.open(path := write_external_vocabulary_file(tmp_path, version, has_ecv))
    document.apply(edits.set_label(document, [document.annotations["a1"]], label))
    document.apply(edits.create_annotation(document, TIME_MAP, RIGHT, 50, 60, label))
    document.save()
    attribute, external = (None, {entry_id} - {None}) if version == "2.7" else (entry_id, set())
    relabelled, _, created = read_references(path)
    assert (relabelled, created) == ((label, attribute, external | {"page"}), (label, attribute, external))


def test_a_reference_that_0_3_0_left_behind_is_repaired(tmp_path):
    document = Document.open(path := write_external_vocabulary_file(tmp_path, "2.7"))
    document.apply(edits.create_annotation(document, TIME_MAP, RIGHT, 50, 60, "new"))
    document.save()

    def relabel_as_0_3_0(root):
        downgrade_metadata(root)
        (annotation := next(root.iter("ALIGNABLE_ANNOTATION"))).set("CVE_REF", "e3")
        annotation[0].text = "C"

    edit_xml(path, relabel_as_0_3_0)
    Document.open(path).save()
    assert read_references(path)[:2] == [("C", None, {"page", "e3"}), ("B", None, {"page", "e2"})]


def test_a_hand_that_0_3_0_guessed_against_the_tiers_name_must_be_confirmed(tmp_path):
    video = write_blank_video(tmp_path / "talk.mp4")
    path = write_simple_eaf(tmp_path / "a.eaf", {"Handform links": [(0, 400, "A")]})
    document = Document.open(path, video, Selection(right_tiers=("Handform links",)))
    document.apply(edits.create_annotation(document, TIME_MAP, RIGHT, 50, 60, "B"))
    document.save()
    edit_xml(path, downgrade_metadata)
    for read in Document.open, load_training_annotations:
        with pytest.raises(AmbiguityError, match="Handform links"):
            read(path)
    assert {
        decision.side for decision in load_training_annotations(path, Selection(left_tiers=("Handform links",)))
    } == {Side.LEFT}


def test_an_entrys_data_category_follows_the_label(tmp_path):
    document = Document.open(path := write_corpus_eaf(tmp_path, ('CVE_ID="v"', 'CVE_ID="v" EXT_REF="er1"')))
    document.apply(edits.set_label(document, [document.annotations["a1"]], "l"))
    document.apply(edits.set_label(document, [document.annotations["a2"]], "v"))
    document.save()
    assert_valid_eaf(path)
    assert read_references(path)[:2] == [("l", "l", set()), ("v", "v", {"https://example.org/v"})]


def save_proposals(path):
    document = Document.open(path, write_blank_video(path.with_suffix(".mp4")))
    document.apply(plan_suggestion_update(document, PROPOSALS))
    document.save()
    return [entry[:2] for entry in read_tier(path, SUGGESTION_TIER)]


def set_times(root, annotation, times):
    for reference, time in zip(("TIME_SLOT_REF1", "TIME_SLOT_REF2"), times, strict=True):
        annotation.set(reference, name := f"elan{time}")
        etree.SubElement(root.find("TIME_ORDER"), "TIME_SLOT", TIME_SLOT_ID=name, TIME_VALUE=str(time))


@pytest.mark.parametrize("times", [(1000, 2000), (1200, 1400), (800, 2200), (0, 3000)])
def test_accepting_never_overlaps_a_decision_added_in_elan(times, tmp_path):
    save_proposals(path := tmp_path / "a.eaf")

    def add_decision(root):
        wrapper = etree.SubElement(root.find(f"TIER[@TIER_ID='{TIER}']"), "ANNOTATION")
        set_times(root, annotation := etree.SubElement(wrapper, "ALIGNABLE_ANNOTATION", ANNOTATION_ID="a99"), times)
        etree.SubElement(annotation, "ANNOTATION_VALUE").text = "B"
        root.find("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']").text = "99"

    edit_xml(path, add_decision)
    document = Document.open(path)
    document.apply(edits.accept_suggestions(document, document.get_annotations(RIGHT)))
    document.save()
    assert_valid_eaf(path, [TIER])
    assert (*times, "B") in read_tier(path, TIER)


@pytest.mark.parametrize("times", [None, (1200, 1400), (3200, 3600)])
def test_suggestions_deleted_or_retimed_in_elan_stay_so(times, tmp_path):
    path = tmp_path / "a.eaf"
    assert save_proposals(path) == [(0, 1000), (1000, 2000), (2000, 3000)]

    def edit_second(root):
        tier = root.find(f"TIER[@TIER_ID='{SUGGESTION_TIER}']")
        set_times(root, tier[1][0], times) if times else tier.remove(tier[1])

    edit_xml(path, edit_second)
    for _ in range(2):
        assert sorted(save_proposals(path)) == sorted(filter(None, [(0, 1000), (2000, 3000), times]))


@pytest.mark.parametrize("start_seconds", [0, 0.8])
@pytest.mark.parametrize("origin", [0, 200])
def test_times_follow_the_containers_timeline(start_seconds, origin, tmp_path):
    track = make_scripted_track(tmp_path / "talk.mp4", [(None, 1, 0), ("L", 1, 0), (None, 2, 0)])
    media = open_media(write_blank_video(track.path, start_seconds))
    write_suggestions(track, media, path := write_simple_eaf(tmp_path / "a.eaf", {}, origin_ms=origin))
    start = round(1000 * start_seconds) + 1000 - origin
    assert [entry[:2] for entry in read_tier(path, SUGGESTION_TIER)] == [(start, start + 1000)]
    document = Document.open(path, track.path)
    assert FrameTimeMap.from_media(media, origin).get_frame_range(start, start + 1000) == range(25, 50)
    document.apply(edits.accept_suggestions(document, document.get_annotations(RIGHT)))
    document.save()
    assert [(decision.start, decision.end) for decision in load_training_annotations(path)] == [(1, 2)]


def test_decisions_of_0_3_0_stay_on_their_frames_in_a_late_video(tmp_path):
    video = write_blank_video(tmp_path / "talk.mp4", 0.8)
    document = Document.open(path := tmp_path / "a.eaf", video)
    document.apply(edits.create_annotation(document, TIME_MAP, RIGHT, 0, 9, "L"))
    document.save()
    edit_xml(path, downgrade_metadata)
    for _ in range(2):
        assert [(decision.start, decision.end) for decision in load_training_annotations(path)] == [(0, 0.4)]
        Document.open(path, video).save()
        assert (Eaf.read(path).links[0].origin_ms, read_tier(path, TIER)) == (800, [(0, 400, "L")])


@pytest.mark.parametrize(
    ("name", "escaped"), [("take #2", "take %232"), ("50%", "50%25"), ("a%20b", "a%2520b"), ("[x]", "%5Bx%5D")]
)
def test_links_are_literal_and_those_of_0_3_0_are_repaired(name, escaped, tmp_path):
    video = write_blank_video(tmp_path / name / f"{name}.mp4")
    write_blank_video(tmp_path / "a b/a b.mp4", brightness=200)
    Document.open(path := tmp_path / "a.eaf", video).save()
    for is_old in False, True:
        if is_old:
            edit_xml(path, downgrade_metadata)
            path.write_text(path.read_text().replace(f"{name}/{name}.mp4", f"{escaped}/{escaped}.mp4"))
            assert Eaf.read(path).find_video()[1] == video
            Document.open(path, video).save()
        descriptor = etree.parse(path).find("HEADER/MEDIA_DESCRIPTOR")
        assert descriptor.get("MEDIA_URL") == "file:///" + video.as_posix().removeprefix("/")
        assert descriptor.get("RELATIVE_MEDIA_URL") == f"./{name}/{name}.mp4"
        assert Eaf.read(path).find_video()[1] == video


def test_six_concurrent_writers_all_keep_their_suggestions(tmp_path):
    track = make_scripted_track(tmp_path / "talk.mp4", [("L", 1, 0)])
    media = open_media(write_blank_video(track.path))
    path = write_simple_eaf(tmp_path / "a.eaf", {(f"{TIER} {name}", name): [] for name in "ABCDEF"})
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda name: write_suggestions(track, media, path, Selection(name)), "ABCDEF")) == [1] * 6
    assert_valid_eaf(path)
    assert [len(read_tier(path, f"{TIER} {name} (suggested)")) for name in "ABCDEF"] == [1] * 6


@pytest.mark.parametrize("option", ["-o", "--summary", "--csv"])
def test_a_table_replaces_only_an_earlier_one_of_its_kind(option, tmp_path, capsys):
    path, output = write_simple_eaf(tmp_path / "a.eaf", {TIER: [(0, 400, "A")]}), tmp_path / "out.csv"
    command = [*(["agree", str(path)] if option == "--csv" else ["export"]), str(path), option, str(output)]
    output.write_text("name,age\n")
    assert (main(command), output.read_text(), "--overwrite" in capsys.readouterr().err) == (1, "name,age\n", True)
    assert (main([*command, "--overwrite"]), main(command)) == (0, 0)
    output.chmod(0o444)
    assert (main([*command, "--overwrite"]), "read-only" in capsys.readouterr().err) == (1, True)


def test_export_finishes_past_symlink_loops_and_empty_directories(tmp_path, capsys):
    corpus, empty, outside = (tmp_path / name for name in ("corpus", "empty", "outside"))
    for directory in corpus, empty, outside:
        directory.mkdir()
    shutil.copy(write_simple_eaf(corpus / "a.eaf", {TIER: [(0, 400, "A")]}), outside / "b.eaf")
    for name, target in ("loop.eaf", corpus / "loop.eaf"), ("again", corpus), ("up", tmp_path), ("linked", outside):
        (corpus / name).symlink_to(target)
    assert main(["export", str(empty), str(corpus), str(corpus / "loop.eaf")]) == 1
    output, errors = capsys.readouterr()
    assert [Path(line.split(",")[0]).name for line in output.splitlines()[1:]] == ["a.eaf", "b.eaf"]
    assert [Path(line.split(": ")[1]).name for line in errors.splitlines()] == ["empty", "loop.eaf"]
