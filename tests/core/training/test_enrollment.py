"""Profiles, `handshape teach` and `handshape train`."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import handshape
from handshape import Frame, HandshapeError, Profile, Settings, Side, example_at, profile_path
from handshape.affsam.adaptation import adapt_model, estimate_adaptation_matrix
from handshape.affsam.images import SaImage
from handshape.affsam.model import get_grid_to_model
from handshape.config.descriptor_cache import DESCRIPTOR_CACHE
from handshape.media.writer import write_video
from handshape_app.cli import main
from support import scenes

FORMATS = Path(__file__).parents[2] / "formats"


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch, clip_path):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip_path, "clip.mp4")


def write_photo(path, shape, darkness=0.55):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    cv2.imencode(".jpg", scenes.render_static_shape(shape, 0.04, darkness).frames[0].picture[..., ::-1])[1].tofile(path)
    return str(path)


def make_example(shape, label):
    scene = scenes.render_static_shape(shape, 0.04)
    return example_at(scene.frames[0].picture, scene.boxes[Side.RIGHT][0], Side.RIGHT, label, "a source")


def track_labels(*arguments):
    assert main(["track", *arguments, "-o", "out.csv"]) == 0
    with open("out.csv", newline="", encoding="utf-8") as file:
        return {row["label"] for row in csv.DictReader(file) if row["hand"] == "right"}


def test_a_taught_shape_applies_immediately_and_can_be_listed_and_removed(capfd):
    other_signer = write_photo("other_signer.jpg", "horns", 0.1)
    assert main(["teach", write_photo("one.jpg", "horns"), "--label", "=角 <b>", "--profile", "jsl"]) == 0
    assert track_labels(other_signer, "--profile", "jsl") == {"'=角 <b>"}
    assert track_labels("clip.mp4", "--profile", "jsl") == {"L"}
    assert track_labels(other_signer) <= {"", *handshape.SHAPES}
    capfd.readouterr()
    assert main(["teach", "--list", "--profile", "jsl"]) == 0
    example_id, label, source = capfd.readouterr().out.strip().split("\t")
    assert (label, source) == ("=角 <b>", "one.jpg")
    assert main(["teach", "--remove", example_id, "--remove", "nonesuch", "--profile", "jsl"]) == 1
    assert len(Profile.load(profile_path("jsl")).examples) == 1
    assert main(["teach", "--remove", example_id, "--profile", "jsl"]) == 0
    assert Profile.load(profile_path("jsl")).examples == ()


def test_directories_give_labels_and_a_bad_file_stops_no_other(capfd):
    write_photo("letters/v/1.jpg", "V/2")
    write_photo("letters/Ñ/1.JPG", "Y")
    cv2.imwrite("letters/v/blank.png", np.zeros((99, 99, 3), np.uint8))
    for _ in range(2):
        assert main(["teach", "letters"]) == 1
        assert "blank.png: no hand was found" in capfd.readouterr().err
        assert sorted(example.label for example in Profile.load(profile_path()).examples) == ["V/2", "Ñ"]
    assert track_labels("letters/Ñ/1.JPG") == {"Ñ"}
    assert track_labels("letters/Ñ/1.JPG", "--profile", "none") == {"Y"}


def test_an_interval_of_a_video_teaches_only_what_it_shows():
    frames = [*scenes.render_static_shape("L").frames, *scenes.render_static_shape("Y").frames]
    write_video(Path("two.mp4"), [Frame(frame.picture, n, n / 30) for n, frame in enumerate(frames)])
    assert main(["teach", "two.mp4", "--label", "phone", "--from", "1.2", "--to", "1.8", "--profile", "p.profile"]) == 0
    assert len({example.group for example in Profile.load("p.profile").examples} - {""}) == 1
    labels = handshape.track("two.mp4", settings=Settings(profile=Profile.load("p.profile"))).right["label"]
    assert (set(labels[:24]), set(labels[36:])) == ({"L"}, {"phone"})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["clip.mp4"], "needs a label"),
        (["clip.mp4", "--label", " "], "printable characters"),
        (["clip.mp4", "--label", "x", "--from", "9"], "ends at"),
        (["clip.mp4", "--label", "x", "--from", "2", "--to", "1"], "before --to"),
        (["clip.mp4", "--label", "x", "--hand", "left"], "no left hand"),
        (["clip.mp4", "--label", "x", "--profile", "../up"], "neither a profile's name"),
        (["clip.mp4", "--adapt", "--to", "0.2"], "in 20 frames"),
        ([], "give inputs"),
    ],
)
def test_bad_teaching_is_refused_and_makes_no_profile(arguments, cause, capfd):
    assert main(["teach", *arguments]) == 1
    assert cause in capfd.readouterr().err
    assert not profile_path().exists()


def test_a_damaged_profile_is_reported_and_unchanged(capfd):
    Profile((make_example("L", "ell"),)).save("p.profile")
    content = Path("p.profile").read_bytes()
    for damaged in (content[:-99], content[:900] + bytes(200) + content[1100:], b""):
        Path("p.profile").write_bytes(damaged)
        assert main(["teach", "clip.mp4", "--label", "x", "--profile", "p.profile"]) == 1
        assert "p.profile: not a" in capfd.readouterr().err
        assert Path("p.profile").read_bytes() == damaged


def test_two_programs_changes_to_one_profile_are_merged():
    first, second, third = (make_example(shape, shape) for shape in ("L", "Y", "5"))
    (start := Profile((first,))).save("p.profile")
    start.with_examples([second]).save_changes("p.profile", since=start)
    start.without_examples([first.id]).with_examples([third]).save_changes("p.profile", since=start)
    assert Profile.load("p.profile").labels == ("Y", "5")


def test_a_profile_of_format_1_opens_whole_and_outlives_its_embedder():
    profile = Profile.load(FORMATS / "1.profile")
    assert [
        (example.label, example.source, list(DESCRIPTOR_CACHE.get_entries(example))) for example in profile.examples
    ] == [("phone", "a.jpg", ["gone"])]
    np.testing.assert_allclose(profile.adaptation, [[0.95, 0], [0, 1 / 0.95]])
    assert set(scenes.get_labels(scenes.render_static_shape("Y").track("live", Settings(profile=profile)))) == {"phone"}


def test_reclassifying_equals_tracking_again():
    settings = Settings(profile=Profile((make_example("L", "ell"),)), shapes="taught")
    renamed, retracked = (
        handshape.renamed(handshape.track("clip.mp4"), settings),
        handshape.track("clip.mp4", settings=settings),
    )
    assert set(renamed.right["label"]) == set(retracked.right["label"]) == {"ell"}
    assert [guess.label for guess in renamed[5].right.hand.guesses] == ["ell"]
    np.testing.assert_allclose(renamed.right["confidences"], retracked.right["confidences"], atol=0.01)
    handshape.write_table("out.csv", [retracked])
    assert len({len(row) for row in csv.reader(Path("out.csv").read_text("utf-8").splitlines())}) == 1


def test_adaptation_recovers_a_known_matrix(affsam_model):
    generator, expected = np.random.default_rng(0), np.array([[0.92, 0], [0, 1 / 0.92]])
    start = np.array([[22.0, 0, 31.5], [0, 22, 31.5], [0, 0, 1]])
    warp = (start @ np.diag([0.92, 1 / 0.92, 1]) @ get_grid_to_model(len(affsam_model.mean)))[:2]
    shapes = [affsam_model.reconstruct(generator.normal(0, 0.5 * affsam_model.standard_deviations)) for _ in range(15)]
    values = [cv2.warpAffine(shape, warp, (64, 64), borderMode=cv2.BORDER_REPLICATE) for shape in shapes]
    estimate = estimate_adaptation_matrix(
        affsam_model, [SaImage(image, np.ones_like(image)) for image in values], [start] * 15
    )
    np.testing.assert_allclose(estimate, expected, atol=0.025)
    basis = adapt_model(affsam_model, estimate).solver_tensors[1][1:]
    np.testing.assert_allclose(basis @ basis.T, np.eye(len(basis)), atol=1e-4)


def test_an_adaptation_is_kept_and_improves_the_fit_to_a_thin_hand():
    frames = [
        replace(frame, picture=cv2.resize(frame.picture, (320, 300)))
        for frame in scenes.render_static_shape("5").frames
    ]
    write_video(Path("thin.mp4"), frames)
    assert main(["teach", "thin.mp4", "--adapt"]) == 0
    plain, adapted = (
        handshape.track("thin.mp4", settings=Settings(profile=profile)).right["energy"].mean()
        for profile in (Profile(), Profile.load(profile_path()))
    )
    assert adapted < plain


def test_train_builds_a_profile_with_its_own_models(capfd):
    for signer, darkness in enumerate((0.1, 0.55, 0.9)):
        for label, shape in (("A", "Y"), ("руль", "V/2"), ("c", "5")):
            write_photo(f"lab/signer{signer}/{label}/1.jpg", shape, darkness)
    assert main(["train", "lab", "--profile", "lab.profile"]) == 0
    assert "100.0% classified correctly, with each signer left out" in capfd.readouterr().out
    assert cv2.imread("lab.confusion.png").std() > 10
    settings = Settings(profile=Profile.load("lab.profile"))
    assert set(settings.classifier.shapes) == {"A", "руль", "c"}
    assert not np.allclose(settings.affsam.mean, Settings().affsam.mean, atol=0.1)
    assert track_labels(write_photo("new.jpg", "Y", 0.3), "--profile", "lab.profile") == {"A"}
    assert main(["train", "lab", "--profile", "lab.profile"]) == 1
    assert "already exists" in capfd.readouterr().err


def test_a_label_must_be_plain_text():
    with pytest.raises(HandshapeError, match="printable"):
        make_example("L", "a\0b")
