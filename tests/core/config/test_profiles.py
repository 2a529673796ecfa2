"""The profile format, concurrent writers, enrollment checks, and the outputs of `teach` and `train`."""

import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest

from handshape import HandshapeError, Profile, Settings, Side, example_at, profile_path
from handshape.annotation.model import validate_name
from handshape.config.profiles import ADAPTATION_KEY, Example, get_descriptors
from handshape.tracking.example_quality import is_sharp
from handshape.training.cross_validation import CrossValidationResult
from handshape_app.cli import main
from handshape_app.cli.confusion_image import save_confusion_image
from support import scenes

FORMATS = Path(__file__).parents[2] / "formats"


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_example(label="ell", key="", transform=np.asarray):
    scene = scenes.render_static_shape("L", 0.04)
    return example_at(transform(scene.frames[0].picture), scene.boxes[Side.RIGHT][0], Side.RIGHT, label, "a.jpg", key)


def write_photo(path, transform=np.asarray):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(path, transform(scenes.render_static_shape("L", 0.04).frames[0].picture[..., ::-1].copy()))
    return path


def rewrite_archive(source, **changes):
    """Copy an archive to p.profile with some arrays replaced, or removed where the value is None."""
    with np.load(source) as archive:
        arrays = {name: array for name, array in (dict(archive) | changes).items() if array is not None}
    with open("p.profile", "wb") as file:
        np.savez(file, **arrays)


def test_format_2_opens_whole():
    first, second = Profile.load(FORMATS / "2.profile").examples
    assert (first.label, first.source, first.key, first.box.size) == ("phone", "a.jpg", "", 80)
    assert (second.label, second.key, second.image.shape, second.box.size) == ("small", "a key", (60, 60, 3), 40)


def test_format_1_groups_the_frames_of_one_video():
    rewrite_archive(FORMATS / "1.profile", sources=np.array(["a.mp4 at 1.25 s"]))
    assert [example.group for example in Profile.load("p.profile").examples] == ["a.mp4"]


def test_format_1_marks_the_annotators_examples():
    rewrite_archive(FORMATS / "1.profile", sources=np.array(["a.mp4, left hand, 1.000 to 1.250 s"]))
    assert [example.is_posed for example in Profile.load("p.profile").examples] == [False]


def test_format_1_keeps_its_adaptation_examples_apart():
    rewrite_archive(FORMATS / "1.profile", sources=np.array(["live: adapting"]))
    assert [example.key for example in Profile.load("p.profile").examples] == [ADAPTATION_KEY]


def test_an_example_is_read_with_its_own_crop_geometry():
    example, embedder = make_example(), Settings().models.embedder
    jpeg = cv2.imencode(".jpg", example.image[20:140, 20:140, ::-1])[1].tobytes()
    Profile((Example("ell", jpeg, crop_size=120, crop_scale=1.5),)).save("p.profile")
    (loaded,) = Profile.load("p.profile").examples
    assert get_descriptors(loaded, embedder)[0] @ get_descriptors(example, embedder)[0] > 0.98


@pytest.mark.parametrize(
    "changes",
    [
        *({name: None} for name in ("labels", "sources", "jpegs", "lengths")),
        {"labels": np.array(["a", "b"])},
        {"labels": np.array("a")},
        {"lengths": np.array([7])},
        {"lengths": np.array(["x"])},
        {"adaptation": np.zeros(3)},
        {"eigenimages": np.zeros((2, 3, 3))},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_a_damaged_profile_raises_an_error_that_names_it(changes):
    rewrite_archive(FORMATS / "1.profile", **changes)
    with pytest.raises(HandshapeError, match=r"p\.profile: is a damaged"):
        Profile.load("p.profile")


@pytest.mark.parametrize("label", ["می\u200cرود", "क्\u200dष", "\ue000\ue00c", "\u200fא", "x" * 100, "a\u00a0b"])
def test_a_label_that_the_annotator_accepts_can_be_stored(label):
    Profile((make_example(validate_name(label)),)).save("p.profile")
    assert Profile.load("p.profile").labels == (label.replace("\u00a0", " "),)


@pytest.mark.parametrize("label", [" ", "a\0b", "a\x7f", "\udcff", "\uffff", "x" * 101])
def test_an_invalid_label_is_refused_everywhere(label):
    for validate in validate_name, make_example:
        with pytest.raises(HandshapeError, match="printable"):
            validate(label)


@pytest.mark.parametrize("component_count", [30, 38])
def test_an_affsam_with_another_component_count_tracks(affsam_model, component_count):
    indices = np.arange(component_count) % len(affsam_model.standard_deviations)
    affsam = replace(
        affsam_model,
        eigenimages=affsam_model.eigenimages[indices],
        standard_deviations=affsam_model.standard_deviations[indices],
    )
    states = scenes.render_static_shape("L", 0.2).track(
        "live", Settings(profile=Profile((make_example(),), affsam=affsam))
    )
    assert {(state.right.hand.label, len(state.right.hand.coefficients)) for state in states} == {
        ("ell", component_count)
    }


def test_six_threads_keep_each_others_examples():
    profiles = [Profile((make_example(f"shape {index}", key=str(index)),)) for index in range(6)]
    with ThreadPoolExecutor(6) as executor:
        list(executor.map(lambda profile: profile.save_changes("p.profile", since=Profile()), profiles))
    assert len(Profile.load("p.profile").labels) == 6


def test_six_teach_processes_keep_each_others_examples():
    photos = [write_photo(f"{index}.png", lambda image, index=index: image // 8 * 8 + index) for index in range(6)]
    assert main(["teach", photos[0], "--label", "compiled", "--profile", "other.profile"]) == 0
    command = [sys.executable, "-m", "handshape_app", "teach", "--profile", "p.profile"]
    processes = [subprocess.Popen([*command, photo, "--label", photo]) for photo in photos]
    assert [process.wait() for process in processes] == [0] * 6
    assert sorted(Profile.load("p.profile").labels) == photos


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes")
def test_the_default_profile_is_private_and_a_shared_one_keeps_its_mode():
    Profile().save("p.profile")
    Path("p.profile").chmod(0o660)
    for name, expected_mode in ("default", 0o600), ("p.profile", 0o660):
        assert main(["teach", write_photo("a.png"), "--label", "ell", "--profile", name]) == 0
        assert stat.S_IMODE(profile_path(name).stat().st_mode) == expected_mode


def test_listing_survives_an_encoding_without_the_labels_characters():
    Profile((make_example("Ж"),)).save("p.profile")
    command = [sys.executable, "-m", "handshape_app", "teach", "--list", "--profile", "p.profile"]
    result = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert result.stdout.strip().endswith(b"\ta.jpg")


def test_saving_does_not_replace_another_kind_of_file():
    result = CrossValidationResult(["a"], np.array([[1, 0]]), {"signer": (1, 1)})
    for path, save in (
        (Path("notes.profile"), Profile().save),
        (Path("photo.png"), partial(save_confusion_image, result)),
    ):
        original = Path(write_photo("source.png")).read_bytes()
        path.write_bytes(original)
        with pytest.raises(HandshapeError, match="--overwrite"):
            save(path)
        assert path.read_bytes() == original
        save(path, overwrite=True)
        save(path)
        assert path.read_bytes() != original


@pytest.mark.parametrize(
    ("existing", "options"), [("p.profile", []), ("p.confusion.png", []), ("me.png", ["--confusion", "me.png"])]
)
def test_train_refuses_an_existing_output_before_it_reads_inputs(existing, options, capfd):
    Path(existing).write_bytes(b"user data")
    assert main(["train", "missing", "--profile", "p.profile", *options]) == 1
    assert "--overwrite" in capfd.readouterr().err
    assert main(["train", "missing", "--profile", "p.profile", "--overwrite", *options]) == 1
    assert "missing: does not exist" in capfd.readouterr().err
    assert Path(existing).read_bytes() == b"user data"


@pytest.mark.parametrize("kernel_size", [(13, 1), (1, 13), (9, 9)])
def test_blur_is_detected_in_any_direction_and_at_any_contrast(kernel_size):
    assert is_sharp(make_example())
    assert is_sharp(make_example(transform=lambda image: image // 3))
    assert not is_sharp(make_example(transform=lambda image: cv2.blur(image, kernel_size)))


def test_teach_refuses_a_blurred_or_cut_off_hand(capfd):
    box = scenes.render_static_shape("L", 0.04).boxes[Side.RIGHT][0]
    write_photo("blurred.png", lambda image: cv2.blur(image, (9, 9)))
    write_photo("cut.png", lambda image: image[:, round(box.x - 0.25 * box.size) :])
    for name, cause in ("blurred.png", "is blurred"), ("cut.png", "is occluded or cut off"):
        assert main(["teach", name, "--label", "ell"]) == 1
        assert cause in capfd.readouterr().err
    assert not profile_path().exists()
