from handshape import Box, Pin, Region, Settings, Side
from handshape.corrections.model import FORMAT_KIND, Corrections
from handshape.storage.files import save_arrays

LEFT_HALF, RIGHT_HALF = Region(0, 0, 300, 300), Region(300, 0, 300, 300)
BOX_PIN, ABSENCE = Pin(4, Side.LEFT, Box(100, 120, 40)), Pin(2, Side.RIGHT, last_frame=9)


def test_format_1_opens_whole(tmp_path):
    arrays = {"frames": [4, 7], "sides": ["left", "right"], "boxes": [BOX_PIN.box, [float("nan")] * 3]}
    save_arrays(path := tmp_path / "old.npz", FORMAT_KIND, 1, **arrays, region=LEFT_HALF, mirrored=True)
    assert Corrections.load(path) == Corrections((BOX_PIN, Pin(7, Side.RIGHT)), LEFT_HALF, mirrored=True)
    save_arrays(path, FORMAT_KIND, 1, frames=[], sides=[], boxes=[], region=[], mirrored=False)
    assert Corrections.load(path) == Corrections()


def test_each_signer_keeps_their_own_pins_through_saving_and_mirroring(tmp_path):
    corrections = Corrections().with_signer(1).with_pin(BOX_PIN).with_signer(2).with_pin(ABSENCE)
    corrections.save(path := tmp_path / "new.npz")
    assert Corrections.load(path) == corrections
    assert [corrections.with_signer(number).pins for number in (None, 1, 2)] == [(), (BOX_PIN,), (ABSENCE,)]
    assert corrections.with_mirrored(True).with_signer(1).pins == (Pin(4, Side.RIGHT, BOX_PIN.box),)


def test_a_region_takes_only_the_pins_of_the_person_in_it():
    corrections = Corrections((BOX_PIN,))
    assert corrections.with_settings(Settings(region=RIGHT_HALF)).pins == ()
    assert corrections.with_region(LEFT_HALF).pins == (BOX_PIN,)
    corrections = corrections.with_region(RIGHT_HALF).with_pin(ABSENCE).with_region(None)
    assert (corrections.pins, corrections.with_region(Region(310, 0, 290, 300)).pins) == ((BOX_PIN,), (ABSENCE,))


def test_concurrent_changes_to_two_signers_are_merged(tmp_path):
    path, base = tmp_path / "merged.npz", Corrections()
    base.with_signer(1).with_pin(BOX_PIN).save_changes(path, base)
    base.with_signer(2).with_pin(ABSENCE).save_changes(path, base)
    merged = Corrections.load(path)
    assert (merged.signer, merged.pins, merged.with_signer(1).pins) == (2, (ABSENCE,), (BOX_PIN,))


def test_a_range_replaces_the_pins_inside_it_and_is_removed_whole():
    inner = Pin(4, Side.RIGHT, BOX_PIN.box)
    corrections = Corrections((BOX_PIN, inner)).with_pin(ABSENCE)
    assert corrections.pins == (BOX_PIN, ABSENCE)
    assert corrections.with_pin(inner).pins == (BOX_PIN, ABSENCE, inner)
    assert corrections.without_pins(9, *Side).pins == (BOX_PIN,)
