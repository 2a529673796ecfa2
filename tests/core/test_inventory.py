import csv
import unicodedata

import cv2
import pytest

from handshape import SHAPES, HandshapeError, Settings, letter
from handshape.inventory import SHAPE_SETS, get_canonical_label
from handshape_app.cli import main
from recipes.render.handshapes import SHAPE_NAMES

ASL_LEX = """1 3 4 5 7 8 a baby_o bent_1 bent_l bent_v c closed_b closed_e curved_1 curved_4 curved_5 curved_h curved_l
curved_v d e f flat_1 flat_4 flat_b flat_h flat_horns flat_ily flat_m flat_n flat_o flat_v flatspread_5 g goody_goody
h horns i ily k l o open_8 open_b open_e open_f open_h p r s spread_e spread_open_e stacked_5 t v w y"""


def test_every_shape_is_authored_in_the_dictionary_and_has_an_icon():
    assert tuple(SHAPES) == SHAPE_NAMES == Settings(shapes="all").classifier.shapes
    assert (len(SHAPE_SETS["asl"]), len(SHAPES)) == (27, 57)
    icons = [cv2.imread(str(shape.icon_path), cv2.IMREAD_UNCHANGED) for shape in SHAPES.values()]
    assert {icon.shape for icon in icons} == {(128, 128, 4)}
    assert len({icon.tobytes() for icon in icons}) == len(SHAPES)


def test_every_name_and_alias_resolves_to_its_shape():
    for name, shape in SHAPES.items():
        assert {get_canonical_label(text) for text in (name, name.upper(), f" {name} ", *shape.aliases)} == {name}
    assert {get_canonical_label(code) for code in ASL_LEX.split()} <= set(SHAPES)
    assert {get_canonical_label(character) for character in "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"} == set(
        SHAPE_SETS["asl"]
    )
    assert get_canonical_label(" cafe\u0301  hand") == "caf\u00e9 hand"


def test_signwriting_symbols_are_hands():
    assert unicodedata.name(SHAPES["V/2"].signwriting) == "SIGNWRITING HAND-FIST INDEX MIDDLE"
    symbols = [shape.signwriting for shape in SHAPES.values() if shape.signwriting]
    assert len(set(symbols)) == len(symbols)
    assert all(unicodedata.name(symbol).startswith("SIGNWRITING HAND-") for symbol in symbols)


@pytest.mark.parametrize("mirror", [1, -1])
def test_orientation_distinguishes_letters_that_share_a_shape(mirror):
    cases = [("U/H", 5), ("U/H", 80), ("K/P", 10), ("K/P", 110), ("G/Q", 70), ("G/Q", 150), ("V/2", 90), ("my/own", 0)]
    assert [letter(label, mirror * angle) for label, angle in cases] == [*"UHKPGQV", "my/own"]


def test_custom_shape_list_resolves_aliases():
    assert Settings(shapes="v, open_b,2,").classifier.shapes == Settings(shapes=["V", "flat hand"]).classifier.shapes
    assert Settings(shapes="v,open_b").classifier.shapes == ("V/2", "open B")
    for shapes, cause in (("A,wiggle", "no shape is called 'wiggle'"), ("taught", "none has been taught")):
        with pytest.raises(HandshapeError, match=cause):
            _ = Settings(shapes=shapes).classifier


def test_shapes_command_lists_notations_and_features(capfd):
    assert main(["shapes", "--csv"]) == 0
    rows = {row["name"]: row for row in csv.DictReader(capfd.readouterr().out.splitlines())}
    assert (list(rows), rows["S"]["hamnosys"]) == (list(SHAPES), "hamfist hamthumbacrossmod")
    assert [rows["V/2"][column] for column in ("selected_fingers", "flexion", "spread")] == ["im", "FullyOpen", "1"]
    assert main(["shapes"]) == 0
    assert "bent V im Bent 1 Closed" in " ".join(capfd.readouterr().out.split())


def test_asl_lex_a_covers_two_shapes_and_resolves_to_the_letter():
    assert SHAPES["A"].asl_lex == SHAPES["open A"].asl_lex == ("a",)
    assert SHAPES["A"].sign_count + SHAPES["open A"].sign_count == 164
    assert get_canonical_label("a") == "A"
    assert {code for shape in SHAPES.values() for code in shape.asl_lex} == set(ASL_LEX.split())


def test_hamnosys_thumb_modifier_agrees_with_thumb_position():
    for shape in SHAPES.values():
        opposite = {"Open": "hamthumbacrossmod", "Closed": "hamthumboutmod"}[shape.thumb_position]
        assert opposite not in shape.hamnosys, shape.name
