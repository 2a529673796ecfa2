"""A lab's own handshape names: their files, and their effect on labels, suggestions and training."""

import pytest
from lxml import etree

from core.annotation.test_suggestions import get_suggestions, make_scripted_track
from handshape import HandshapeError, Side
from handshape.annotation import edits
from handshape.annotation.document import Document
from handshape.annotation.lab_inventory import InventoryEntry, LabInventory
from handshape.annotation.tables import EncodingError
from handshape.annotation.training_labels import load_training_annotations
from support.eaf_files import (
    SAMPLES_DIRECTORY,
    TIME_MAP,
    assert_valid_eaf,
    read_with_pympi,
    write_blank_video,
    write_corpus_eaf,
)

INVENTORY = LabInventory(
    (
        InventoryEntry("кулак", ("S",), "сжатая, кисть"),
        InventoryEntry("=1+1", ("L", "G/Q"), "<b>&"),
        InventoryEntry("клюв"),
    )
)
ROWS = [
    ["name", "shapes", "description"],
    ["кулак", "fist", '"сжатая, кисть"'],
    ["=1+1", "l", "<b>&"],
    ["=1+1", "G", ""],
]
TEXT = "\n".join(map(",".join, [*ROWS, ["клюв", "", ""]]))


@pytest.mark.parametrize("name", ["a.csv", "a.ecv"])
def test_an_inventory_round_trips_and_replaces_only_its_own_export(name, tmp_path):
    for _ in range(2):
        INVENTORY.write(path := tmp_path / name)
    assert LabInventory.read(path) == INVENTORY
    assert "\n=" not in path.read_text("utf-8")
    path.write_text("<CV_RESOURCE/>")
    with pytest.raises(HandshapeError, match="--overwrite"):
        INVENTORY.write(path)


def test_an_ecv_export_passes_the_schema(shared_directory, tmp_path):
    INVENTORY.write(path := tmp_path / "a.ecv")
    etree.XMLSchema(etree.parse(SAMPLES_DIRECTORY / "EAFv2.8.xsd")).assertValid(etree.parse(path))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TEXT, "utf-8-sig"),
        (TEXT.replace("name,shapes", "NAME , Shapes").replace("\n", "\r\n\r\n"), "utf-8"),
        ("Our handshapes, 2026\n\n" + "\n".join(map(";".join, [*ROWS, ["клюв"], ["", "", ""]])), "utf-8"),
        ("\n".join(map("\t".join, [*ROWS, ["клюв"]])), "utf-16"),
    ],
)
def test_spreadsheet_forms_of_a_table_give_the_same_inventory(text, encoding, tmp_path):
    (path := tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert LabInventory.read(path) == INVENTORY


def test_a_legacy_encoding_must_be_named(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(TEXT.encode("cp1251"))
    with pytest.raises(EncodingError, match="--encoding"):
        LabInventory.read(path)
    assert LabInventory.read(path, "cp1251") == INVENTORY


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,shapes\nx,fits", "line 2: 'x' is mapped to 'fits'"),
        ("name,shapes\n,S", "line 2: a .*must be one line"),
        ("name,shapes\nx,S,A", "line 2: has 3 cells"),
        ("a,b\nx,S", "no header row"),
        ("name,shapes,format\nx,S,2", "needs a newer handshape"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(text, cause, tmp_path):
    (tmp_path / "handshape-inventory.csv").write_text(text)
    with pytest.raises(HandshapeError, match=cause):
        LabInventory.load(tmp_path)


def test_a_vocabulary_without_mappings_keeps_the_existing_ones():
    merged = INVENTORY.merge(LabInventory((InventoryEntry("кулак", (), "new"), InventoryEntry("b"))))
    assert (merged.find_entry("кулак"), merged.get_shapes("b")) == (("кулак", ("S",), "new"), ("B",))


def test_the_labs_names_replace_the_shipped_ones_in_every_file_of_the_corpus(tmp_path):
    INVENTORY.save(tmp_path)
    (directory := tmp_path / "session").mkdir()
    track = make_scripted_track(directory / "talk.mp4", [(label, 0.6, 0) for label in ("S", "L", "Y", "G/Q")])
    assert [label for *_, label in get_suggestions(track)] == ["кулак", "=1+1", "Y", "=1+1"]
    document = Document.open(path := directory / "talk.eaf")
    index = document.get_label_index(Side.LEFT)
    assert (index.labels[:3], "S" in index.labels, index.search("fist")[0]) == (
        ["кулак", "=1+1", "клюв"],
        False,
        "кулак",
    )
    assert_valid_eaf(path)
    entries = read_with_pympi(path).get_cv_entries("handshape inventory")
    assert [values[0][0] for values, _ in entries.values()] == index.labels


def test_training_uses_the_shipped_class_where_the_mapping_is_one_to_one(tmp_path):
    INVENTORY.save(tmp_path)
    document = Document.open(path := write_corpus_eaf(tmp_path), write_blank_video(tmp_path / "talk.mp4"))
    for frame, entry in enumerate(INVENTORY.entries):
        document.apply(edits.create_annotation(document, TIME_MAP, Side.LEFT, frame, frame, entry.name))
    document.save()
    assert [item.label for item in load_training_annotations(path) if item.side is Side.LEFT] == ["S", "=1+1", "клюв"]
    assert INVENTORY.with_entry(InventoryEntry("кулак 2", ("S",))).get_class_label("кулак") == "кулак"
