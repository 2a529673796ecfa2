"""Reading and saving ELAN files."""

import shutil
import unicodedata
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from handshape import Side
from handshape.annotation import edits
from handshape.annotation.copies import create_second_coding, remap_tiers
from handshape.annotation.discovery import find_video_eaf_pairs, get_sidecar_eaf_path
from handshape.annotation.document import Document
from handshape.annotation.eaf import Eaf
from handshape.annotation.model import Annotation, AnnotationStatus, Change, EditError
from handshape.annotation.selection import AmbiguityError, Selection
from handshape.annotation.tier_mapping import TierMapping, make_tier_names
from handshape.annotation.training_labels import load_training_annotations
from handshape.classification.scores import LabelScore
from handshape.elan import xml_tree
from handshape.elan.time_map import FrameTimeMap
from handshape.elan.xml_tree import EafError
from support import eaf_files as elan
from support.eaf_files import (
    TIME_MAP,
    assert_valid_eaf,
    find_lost_content,
    read_tier,
    write_blank_video,
    write_corpus_eaf,
    write_simple_eaf,
)

RIGHT, LEFT = Side.RIGHT, Side.LEFT
REAL_FILES = sorted(elan.SAMPLES_DIRECTORY.glob("*.eaf"))
NESTED_ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


def add_suggestion(document, side, start, end):
    annotation = Annotation(
        document.allocate_id(),
        side,
        start,
        end,
        AnnotationStatus.SUGGESTED,
        "",
        (LabelScore("V/2", 0.8), LabelScore("<b>&", 0.1)),
    )
    document.apply(Change((), (annotation,)))
    return annotation


@pytest.mark.parametrize("source", [None, *REAL_FILES], ids=lambda path: path.name if path else "ours")
def test_a_file_loses_nothing_before_or_after_edits(source, tmp_path):
    original = shutil.copyfile(source or write_corpus_eaf(tmp_path), tmp_path / "original.eaf")
    path = shutil.copy(original, tmp_path / "copy.eaf")
    eaf = Eaf.read(path)
    document = Document(eaf, replace(eaf.detect_tier_mapping(), sign_tiers={}), None, eaf.data)  # by segment
    document.save()
    assert path.read_bytes() == original.read_bytes()

    changes = [
        edits.create_annotation(document, TIME_MAP, side, 100, 110, text)
        for side, text in ((RIGHT, "<b>&"), (LEFT, "=1+1"))
    ]
    changes.append(Change((), (add_suggestion(document, RIGHT, 5000, 5400),)))
    for change in changes:
        document.apply(change)
    document.save()
    assert_valid_eaf(path, document.tier_mapping.tiers.values())
    assert find_lost_content(original, path) == []
    assert Document.open(path).annotations == document.annotations
    assert read_tier(path, document.tier_mapping.tiers[LEFT]) == [(4000, 4440, "=1+1")]

    for change in changes:
        document.apply(change.inverse)
    document.save()
    assert path.read_bytes() == original.read_bytes()


def test_an_edit_touches_only_its_own_annotation(tmp_path):
    original = shutil.copy(path := write_corpus_eaf(tmp_path), tmp_path / "original.eaf")
    document = Document.open(path)
    document.apply(edits.trim_annotation(document, TIME_MAP, document.annotations["a1"], last_frame=14))
    document.apply(edits.set_label(document, [document.annotations["a1"]], "open_b"))
    document.save()
    assert_valid_eaf(path, ["RH-Handshape"])
    assert all(("ALIGNABLE_ANNOTATION", "a1") in node_record for node_record in find_lost_content(original, path))
    # The slot that it shared with its neighbour has not moved.
    assert read_tier(path, "RH-Handshape")[:2] == [(400, 600, "open_b"), (800, 1200, "l")]
    assert 'CVE_REF="cveid0"' in (text := path.read_text("utf-8"))
    assert 'EXT_REF="er1"' in text


def test_other_tiers_get_times_however_they_are_aligned(tmp_path):
    tiers = Eaf.read(write_corpus_eaf(tmp_path)).tiers
    assert [entry[:3] for entry in tiers["parts"].entries] == [(400, 800, "при"), (800, 1200, "вет")]
    assert [entry[:3] for entry in tiers["remark"].entries] == [(2000, 2400, "lax & ünsure")]


def test_annotations_with_dependents_cannot_be_deleted(tmp_path):
    document = Document.open(write_corpus_eaf(tmp_path))
    with pytest.raises(EditError, match="refer to this one"):
        edits.delete_annotations(document, [document.annotations["a30"]])
    assert edits.move_annotation(document, TIME_MAP, document.annotations["a30"], 2)
    document = Document.open(write_corpus_eaf(tmp_path, ('PARENT_REF="phrase"', 'PARENT_REF="RH-Handshape"')))
    with pytest.raises(EditError, match="parts"):
        edits.move_annotation(document, TIME_MAP, document.annotations["a1"], -2)
    assert edits.set_label(document, [document.annotations["a1"]], "l")


def test_the_files_own_vocabulary_serves_both_hands_and_can_grow(tmp_path):
    document = Document.open(path := write_corpus_eaf(tmp_path))
    assert document.tier_mapping.tiers == {RIGHT: "RH-Handshape", LEFT: "Handshape left"}
    assert document.get_label_index(LEFT).labels == ["v", "l", "open_b"]
    assert document.get_label_index(LEFT).search("2") == ["v"]
    document.apply(edits.create_annotation(document, TIME_MAP, LEFT, 0, 5, "beak"))
    document.save()
    assert_valid_eaf(path, ["Handshape left"])
    saved = elan.read_with_pympi(path)
    assert list(saved.controlled_vocabularies) == ["forms"]
    assert len(saved.get_cv_entries("forms")) == 4
    assert saved.get_parameters_for_tier("Handshape left")["PARTICIPANT"] == "S1"


def test_an_external_vocabulary_is_read_from_beside_the_file_and_never_extended(tmp_path):
    entries = elan.CORPUS_XML[elan.CORPUS_XML.index("<CONTROLLED_VOCABULARY ") : elan.CORPUS_XML.index("<EXTERNAL_REF")]
    (tmp_path / "forms.ecv").write_text(f"<CV_RESOURCE>{entries}</CV_RESOURCE>")
    link = 'TYPE="resource_url" VALUE="https://example.org/v"', 'TYPE="ecv" VALUE="https://example.org/forms.ecv"'
    document = Document.open(
        write_corpus_eaf(tmp_path, (entries, '<CONTROLLED_VOCABULARY CV_ID="forms" EXT_REF="er1"/>'), link)
    )
    assert document.get_label_index(RIGHT).labels == ["v", "l", "open_b"]
    document.apply(edits.create_annotation(document, TIME_MAP, RIGHT, 0, 5, "beak"))
    assert len(document.build_xml().find("CONTROLLED_VOCABULARY")) == 0


def test_suggestions_are_not_training_labels(tmp_path):
    video = write_blank_video(tmp_path / "talk.mp4")
    document = Document.open(path := tmp_path / "new.eaf", video)
    add_suggestion(document, RIGHT, 0, 400)
    document.apply(edits.accept_suggestions(document, [add_suggestion(document, RIGHT, 400, 800)]))
    add_suggestion(document, RIGHT, 800, 900)
    document.save()
    assert_valid_eaf(path, ["Handshape right"])
    assert read_tier(path, "Handshape right") == [(400, 800, "V/2")]
    assert read_tier(path, "Handshape right (suggested)")[0] == (0, 400, "V/2? 80% | <b>&? 10%")
    assert "model" in elan.read_with_pympi(path).get_parameters_for_tier("Handshape right (suggested)")["ANNOTATOR"]
    assert load_training_annotations(path) == [(video, RIGHT, 0.4, 0.8, "V/2", "", "", False)]
    # Text typed over a suggestion in ELAN is a confirmed label.
    path.write_text(path.read_text().replace("V/2? 80% | &lt;b&gt;&amp;? 10%", "B", 1))
    assert [item.label for item in load_training_annotations(path)] == ["B", "V/2"]


def test_the_time_origin_of_the_video_is_honoured(tmp_path):
    video = write_blank_video(tmp_path / "talk.mp4")
    document = Document.open(path := write_corpus_eaf(tmp_path), video)
    time_map = FrameTimeMap(np.arange(250) / 25, document.link.origin_ms)
    assert time_map.ms_to_frame(document.annotations["a1"].start) == 1400 // 40
    assert load_training_annotations(path)[0] == (video, RIGHT, 1.4, 1.8, "V/2", "S1", "AB", False)
    document.apply(edits.create_annotation(document, time_map, RIGHT, 30, 0, "l"))
    document.save()
    assert read_tier(path, "RH-Handshape")[:2] == [(0, 240, "l"), (400, 800, "v")]
    with pytest.raises(EditError, match="no room"):
        edits.create_annotation(document, time_map, LEFT, 3, 9)


@pytest.mark.parametrize("origin", [0, 1234])
@pytest.mark.parametrize("rate", [Fraction(30000, 1001), 240, "variable"])
def test_an_hour_of_frames_round_trips_through_milliseconds(rate, origin):
    count = 108_000
    steps = np.random.default_rng(0).uniform(0.002, 0.07, count) if rate == "variable" else None
    times = np.arange(count) * float(1 / rate) if steps is None else np.cumsum(steps) - steps[0]
    time_map = FrameTimeMap(times, origin)
    assert np.array_equal(
        times.searchsorted((time_map.boundaries_ms[:-1] + origin) / 1000 + 1e-9, "right") - 1, range(count)
    )
    for frame in range(700, count, 37):
        assert time_map.ms_to_frame(time_map.frame_to_ms(frame)) == frame
        assert time_map.get_frame_range(time_map.frame_to_ms(frame), time_map.frame_to_ms(frame + 1)) == range(
            frame, frame + 1
        )


@pytest.mark.parametrize(
    ("names", "right", "left"),
    [
        (["LH-Handshape", "RH-Handshape"], "RH-Handshape", "LH-Handshape"),
        (["HandshapeL", "HandshapeR"], "HandshapeR", "HandshapeL"),
        (["non-dominant hand shape", "dominant hand shape"], "dominant hand shape", "non-dominant hand shape"),
        (["HS_weak", "HS_strong"], "HS_strong", "HS_weak"),
        (["Handshape", "Handshape notes"], "Handshape", "Handshape left"),
        (["main gloss", "non-dominant hand gloss"], "Handshape dominant", "Handshape non-dominant"),
        (["left", "right", "months"], "Handshape right", "Handshape left"),
    ],
)
def test_tiers_are_known_by_their_names(names, right, left, tmp_path):
    path = write_simple_eaf(tmp_path / "a.eaf", {name: [(0, 10, "x")] for name in names})
    assert Eaf.read(path).detect_tier_mapping().tiers == {RIGHT: right, LEFT: left}


def test_two_signers_are_never_mixed(tmp_path):
    write_blank_video(tmp_path / "talk.mp4")
    tiers = {
        (f"{kind}R {participant}", participant): [(0, 40, participant)]
        for participant in ("S1", "S2")
        for kind in ("Handshape", "Gloss")
    }
    path = write_simple_eaf(tmp_path / "a.eaf", tiers)
    for read in Document.open, load_training_annotations:
        with pytest.raises(AmbiguityError, match="participant"):
            read(path)
    mapping = Document.open(path, selection=Selection("S2")).tier_mapping
    assert (mapping.tiers, mapping.gloss_tiers[RIGHT]) == (
        {RIGHT: "HandshapeR S2", LEFT: "Handshape left S2"},
        "GlossR S2",
    )
    assert [item.label for item in load_training_annotations(path, Selection("S2"))] == ["S2"]
    with pytest.raises(EafError, match="only S1, S2"):
        load_training_annotations(path, Selection("S3"))


def test_tiers_can_be_named_for_a_left_handed_signer(tmp_path):
    video = write_blank_video(tmp_path / "talk.mp4")
    document = Document.open(path := tmp_path / "a.eaf", video)
    document.apply(edits.create_annotation(document, TIME_MAP, LEFT, 0, 9, "B"))
    document.apply(edits.delete_annotations(document, [add_suggestion(document, LEFT, 800, 900)]))
    document.save()
    remap_tiers(
        document, TierMapping(make_tier_names(LEFT), document.tier_mapping.gloss_tiers, LEFT), rename=True
    ).save()
    assert set(elan.read_with_pympi(path).tiers) == {"Handshape dominant", "Handshape non-dominant"}
    assert {annotation.content for annotation in Document.open(path).annotations.values()} == {
        s.content for s in document.annotations.values()
    }
    assert [item.side for item in load_training_annotations(path)] == [LEFT]


@pytest.mark.parametrize("keep_times", [False, True])
def test_a_second_coding_holds_no_label(keep_times, tmp_path):
    document = Document.open(write_corpus_eaf(tmp_path))
    add_suggestion(document, LEFT, 0, 400)
    create_second_coding(document, path := tmp_path / "second.eaf", keep_times).save()
    assert_valid_eaf(path, ["RH-Handshape"])
    copy = Document.open(path)
    assert copy.blind
    assert {(annotation.label, annotation.guesses) for annotation in copy.annotations.values()} == {("", ())}
    # The one that a remark refers to has to stay.
    assert set(copy.annotations) == ({"a1", "a2", "a30"} if keep_times else {"a30"})
    assert read_tier(path, "phrase") == [(400, 1200, "привет")]


@pytest.mark.parametrize(
    ("url", "location"),
    [
        ("D:\\Видео\\жест.mp4", "eaf/жест.mp4"),
        ("my%20clip%C3%A9.mp4", "Media/my clipé.mp4"),
        ("100%25.mp4", "eaf/100%25.mp4"),
        ("é.mp4", unicodedata.normalize("NFD", "eaf/é.mp4")),
    ],
)
def test_a_moved_video_is_found(url, location, tmp_path):
    for directory in "eaf", "Media":
        (tmp_path / directory).mkdir()
    path = write_simple_eaf(tmp_path / "eaf/a.eaf", {}, url)
    assert Eaf.read(path).find_video() is None
    (tmp_path / location).touch()
    assert Eaf.read(path).find_video()[1].samefile(tmp_path / location)


def test_the_real_files_find_their_moved_videos(shared_directory):
    for name in "2968", "4161":
        eaf = Eaf.read(shared_directory / f"data/eval/elan/{name}.eaf")
        assert eaf.find_video()[1].name.startswith(name)
        assert eaf.detect_tier_mapping().gloss_tiers == {RIGHT: "Sign", LEFT: "Sign"}


def test_a_chosen_video_is_linked_in_the_file_and_in_a_copy(tmp_path):
    (tmp_path / "far/away").mkdir(parents=True)
    (video := tmp_path / "far/50% [take #2].mp4").touch()
    document = Document.open(write_corpus_eaf(tmp_path), video)
    for path in document.path, tmp_path / "far/away/copy.eaf":
        document.save(path)
        assert_valid_eaf(path)
        link, located = Eaf.read(path).find_video()
        assert (link.origin_ms, located) == (1000, video)
    assert link.relative_url.startswith("../50")


def test_videos_are_paired_with_their_own_files(tmp_path):
    for name in "talk.mp4", "talk.mov", "new.mp4":
        (tmp_path / name).touch()
    write_corpus_eaf(tmp_path)
    (tmp_path / "bad.eaf").write_text("<")
    assert get_sidecar_eaf_path(tmp_path / "talk.mp4").name == "talk.eaf"
    problems = []
    pairs = {video.name: path.name for video, path in find_video_eaf_pairs(tmp_path, problems)}
    assert pairs == {"talk.mp4": "talk.eaf", "talk.mov": "talk 2.eaf", "new.mp4": "new.eaf"}
    assert len(problems) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1251"])
def test_encodings_and_line_ends_make_no_difference(encoding, tmp_path):
    clean = Eaf.read(write_corpus_eaf(tmp_path))
    text = elan.CORPUS_XML.replace("UTF-8", encoding.removesuffix("-sig")).replace("\n", "\r\n")
    assert Eaf(text.encode(encoding, "xmlcharrefreplace"), clean.path).tiers == clean.tiers


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("</ANNOTATION_DOCUMENT>", "", "not well-formed"),
        (elan.CORPUS_XML, "", "not well-formed"),
        (elan.CORPUS_XML, "<html/>", "not an ELAN file"),
        (elan.CORPUS_XML, f'<!DOCTYPE a [<!ENTITY e0 "ha">{NESTED_ENTITIES}]><a>&e9;</a>', "entit"),
        ("<!-- before the root -->", '<!DOCTYPE a [<!ENTITY e SYSTEM "beside.txt">]>', "entit"),
        (elan.CORPUS_XML, "<a>" * 5000, "not well-formed"),
        ('FORMAT="3.0"', 'FORMAT="4.0"', "format 4.0"),
        ('"milliseconds"', '"PAL-frames"', "PAL-frames"),
        ('TIME_VALUE="800"', 'TIME_VALUE="0,8"', "line 15: TIME_VALUE is '0,8'"),
        ('TIME_VALUE="800"', 'TIME_VALUE="80"', "a1 ends before it starts"),
        ('TIME_SLOT_ID="ts9"', 'TIME_SLOT_ID="ts99"', "time slot that does not exist"),
        ('ANNOTATION_ID="a2"', 'ANNOTATION_ID="a1"', "used twice"),
        ('ANNOTATION_REF="a30"', 'ANNOTATION_REF="a31"', "a31, which does not exist"),
        ('PARENT_REF="phrase"', 'PARENT_REF="parts"', "depends on itself"),
        ('"URN">urn:example', '"handshape">{"version": 3}', "needs a newer handshape"),
        ('"URN">urn:example', '"handshape">[]', "damaged"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_file_is_refused_with_its_cause(old, new, cause, tmp_path):
    with pytest.raises(EafError, match=cause) as error:
        Document.open(write_corpus_eaf(tmp_path, (old, new)))
    assert "talk.eaf" in str(error.value)


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (path := tmp_path / "huge.eaf").open("wb") as file:
        file.truncate(xml_tree.MAX_FILE_MEGABYTES * 10**6 + 1)
    with pytest.raises(EafError, match="200 MB"):
        Document.open(path)
