"""A miniature training directory and build, made from renders."""

import csv

import cv2
import numpy as np
import pytest

from recipes.assets.reference_scene import SPELLING_POSITION, make_arm, make_pose, make_reference_signer, render_frames
from recipes.build import Build
from recipes.datasets import renders
from recipes.render.motion import Keyframe
from recipes.render.signer import SignerAssets

PHOTO_SETS, PHOTOS_PER_SET = ("fingers-subhi", "digits-ankara"), 8
WIDTH, HEIGHT = 200, 150


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


@pytest.fixture(scope="package")
def train_directory(tmp_path_factory):
    """Every photo shows a right-handed L."""
    directory = tmp_path_factory.mktemp("train")
    keyframes = [Keyframe(make_pose(make_arm("L", SPELLING_POSITION)), 0, 1)]
    ((frame, _, joints),) = render_frames(make_reference_signer(), keyframes, 1, HEIGHT, WIDTH)
    landmarks = np.column_stack([joints[0] / [WIDTH, HEIGHT], np.zeros(21)]).ravel()
    names = [f"photos/{photo_set}/{index}.jpg" for photo_set in PHOTO_SETS for index in range(PHOTOS_PER_SET)]
    images = dict.fromkeys(names, frame.picture)
    images |= {"no-hands/faces-a/0.jpg": frame.picture[:70, 70:140], "no-hands/scenes-a/0.jpg": frame.picture[:, 150:]}
    for name, image in images.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(directory / name), image[..., ::-1])
    write_csv(directory / "photos.csv", [(name, "", "", "L", "L") for name in names])
    write_csv(directory / "landmarks.csv", [["file"], *([name, "right", *landmarks] for name in names)])
    return directory


@pytest.fixture(scope="package")
def build(train_directory, tmp_path_factory):
    """A build with a tiny shard of each kind, and with no body labels."""
    work_directory = tmp_path_factory.mktemp("work")
    np.savez(work_directory / "bodies.npz", names=[], landmarks=[], masks=[])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(renders, "load_signer_assets", lambda _: SignerAssets())
        for kind in renders.KINDS:
            renders.render_shard(train_directory, work_directory, kind, 0, 5)
    return Build(train_directory, work_directory)
