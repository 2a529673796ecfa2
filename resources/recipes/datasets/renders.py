"""Renders the synthetic training sets in shards, which are resumable and parallel.

A *crop* is centered on one right hand, an *embedding crop* is tighter and has a higher resolution, and a *scene* shows
a whole signer. *Difficult* poses have a strongly flexed wrist, or one hand on the other arm. Backgrounds are
transparent: the datasets composite them per example.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from handshape.storage.files import atomic_write
from recipes.effort import split_into_shards
from recipes.render import handshapes, poses
from recipes.render.handshapes import SHAPE_NAMES
from recipes.render.scene import Camera, PosedSigner, pose_signer, render_signer, sample_lighting
from recipes.render.signer import Signer, SignerAssets, sample_signer

RENDERED_CROP_SIZE, RENDERED_CROP_SCALE = 96, 2.3  # pixels, and hand sizes
RENDERED_EMBEDDING_CROP_SIZE, RENDERED_EMBEDDING_CROP_SCALE = 128, 1.7
SCENE_SIZE = 144
EMBEDDING_CROPS = "embedding"
KINDS = ("signing", "spelling", EMBEDDING_CROPS, "difficult")
SHARD_SIZE = 1000  # poses
POSES_PER_SIGNER = 8
SPELLING_FRACTION = 0.55  # of the embedding crops
BACKGROUND_CLASS = len(SHAPE_NAMES)

CROP_RECORD = np.dtype(
    [
        ("layers", "u1", (RENDERED_CROP_SIZE, RENDERED_CROP_SIZE, 6)),  # premultiplied RGBA, visible mask, amodal mask
        ("joints", "f4", (21, 2)),
        ("other", "f4", 3),  # the other hand's box
        ("spelled", "?"),
    ]
)
EMBEDDING_CROP_RECORD = np.dtype(
    [
        ("layers", "u1", (RENDERED_EMBEDDING_CROP_SIZE, RENDERED_EMBEDDING_CROP_SIZE, 4)),
        ("joints", "f4", (21, 2)),
        ("shape", "i4"),
        ("spelled", "?"),
    ]
)
SCENE_RECORD = np.dtype(
    [
        ("layers", "u1", (SCENE_SIZE, SCENE_SIZE, 4)),
        ("boxes", "f4", (3, 3)),  # the right hand, the left hand, the face
    ]
)
RECORD_TYPES = {
    "crops": CROP_RECORD,
    "forearms": CROP_RECORD,
    EMBEDDING_CROPS: EMBEDDING_CROP_RECORD,
    "scenes": SCENE_RECORD,
}


def compute_bounding_box(points: np.ndarray) -> np.ndarray:
    """Return the center and the longer side (..., 3) of the bounding box of `points` (..., N, 2)."""
    low, high = points.min(-2), points.max(-2)
    return np.concatenate([(low + high) / 2, (high - low).max(-1, keepdims=True)], axis=-1)


def load_signer_assets(train_directory: Path) -> SignerAssets:
    faces = sorted(train_directory.glob("no-hands/faces-*/*.jpg"))
    cloth_textures = sorted(set(train_directory.glob("no-hands/*/*.jpg")) - set(faces))
    return SignerAssets(train_directory / "libhand", tuple(faces), tuple(cloth_textures))


def _quantize_layers(layers: np.ndarray, size: int) -> np.ndarray:
    return cv2.resize(cv2.convertScaleAbs(layers, alpha=255), (size, size), interpolation=cv2.INTER_AREA)


def _project_points(camera: Camera, points: np.ndarray, size: int) -> np.ndarray:
    return (camera.project(points)[..., :2] + 0.5) * size / camera.height - 0.5


def make_hand_camera(
    posed: PosedSigner, hand: int, rotation: np.ndarray, distance: float, pixels: int, span: float
) -> Camera:
    """Return a camera centered on `hand` (0 is right, 1 is left), with an image of `pixels` and `span` hand sizes."""
    target = posed.joints[hand].mean(0)
    x, y, size = compute_bounding_box(Camera(rotation, target, distance, 1, 1, 1).project(posed.joints[hand])[:, :2])
    return Camera(rotation, target + rotation @ [x, -y, 0], distance, size * span, pixels, pixels)


def _render_crop(
    posed: PosedSigner, hand: int, is_spelling: bool, rng: np.random.Generator, target_offset: np.ndarray | float = 0
) -> tuple:
    """Return the fields of a `CROP_RECORD`. A left hand is mirrored."""
    rotation = Rotation.from_rotvec(rng.normal(0, [0.13, 0.13 if is_spelling else 0.3, 0.03])).as_matrix()
    camera = make_hand_camera(posed, hand, rotation, np.exp(rng.uniform(1.2, 3)), 144, RENDERED_CROP_SCALE)
    camera = replace(camera, target=camera.target + target_offset)
    result = render_signer(posed, camera, sample_lighting(rng), arms_only=rng.random() < 0.5)
    masks = np.dstack([result.visible_masks[hand], result.amodal_masks[hand]]).astype(np.float32)
    layers = np.dstack(
        [_quantize_layers(result.image, RENDERED_CROP_SIZE), _quantize_layers(masks, RENDERED_CROP_SIZE)]
    )
    joints = _project_points(camera, posed.joints, RENDERED_CROP_SIZE)
    if hand == 1:
        layers, joints = layers[:, ::-1], joints * [-1, 1] + [RENDERED_CROP_SIZE - 1, 0]
    return layers, joints[hand], compute_bounding_box(joints[1 - hand]), is_spelling


def render_embedding_crop(signer: Signer, arm: poses.ArmPose, is_spelling: bool, rng: np.random.Generator) -> np.void:
    """Return an `EMBEDDING_CROP_RECORD` of the right `arm`, from a random viewpoint."""
    posed = pose_signer(signer, poses.BodyPose(arm, poses.sample_resting_arm(rng), rng.normal(0, 0.15, 3)))
    rotation = Rotation.from_rotvec(rng.normal(0, [0.13, 0.13 if is_spelling else 0.3, 0.03])).as_matrix()
    camera = make_hand_camera(
        posed,
        0,
        rotation,
        np.exp(rng.uniform(1.0, 3)),
        3 * RENDERED_EMBEDDING_CROP_SIZE // 2,
        RENDERED_EMBEDDING_CROP_SCALE,
    )
    result = render_signer(posed, camera, sample_lighting(rng), arms_only=rng.random() < 0.8)
    joints, shape = (
        _project_points(camera, posed.joints[0], RENDERED_EMBEDDING_CROP_SIZE),
        SHAPE_NAMES.index(arm.shape) if arm.shape else BACKGROUND_CLASS,
    )
    return np.array(
        [(_quantize_layers(result.image, RENDERED_EMBEDDING_CROP_SIZE), joints, shape, is_spelling)],
        EMBEDDING_CROP_RECORD,
    )[0]


def _render_embedding_crops(assets: SignerAssets, pose_count: int, rng: np.random.Generator) -> Iterator[np.void]:
    """Yield `pose_count` crops of fingerspelling views, natural signing views and background poses."""
    for signer in _sample_signers(assets, pose_count, rng):
        if is_spelling := rng.random() < SPELLING_FRACTION:
            arm = poses.sample_spelling_arm(str(rng.choice(poses.SPELLED_SHAPES)), rng, rng.uniform(0.8, 1.5))
        else:
            arm = poses.sample_signing_arm(rng)
        if rng.random() < (0.03 if is_spelling else 0.15):
            arm = replace(arm, angles=handshapes.sample_background_angles(rng), shape="")
        yield render_embedding_crop(signer, arm, is_spelling, rng)


def _render_scene(posed: PosedSigner, rng: np.random.Generator) -> tuple:
    rotation_vector = rng.normal(0, [0.1, rng.choice([0.15, 0.15, 0.7]), 0.02]).clip(-1.4, 1.4)
    span = rng.uniform(7.5, 11.5)
    target = np.array([0, rng.uniform(8.4, 9.3) - span / 2, 1.5])
    camera = Camera(Rotation.from_rotvec(rotation_vector).as_matrix(), target, rng.uniform(8, 25), span, 216, 216)
    result = render_signer(posed, camera, sample_lighting(rng))
    center, above = _project_points(camera, posed.face, SCENE_SIZE)
    face = [*center, np.linalg.norm(above - center)]
    return _quantize_layers(result.image, SCENE_SIZE), [
        *compute_bounding_box(_project_points(camera, posed.joints, SCENE_SIZE)),
        face,
    ]


def _sample_signers(assets: SignerAssets, pose_count: int, rng: np.random.Generator) -> Iterator[Signer]:
    """Yield a signer for each of `pose_count` poses."""
    for repeat_count in split_into_shards(pose_count, POSES_PER_SIGNER):
        yield from [sample_signer(assets, rng)] * repeat_count


def _render_pose(kind: str, signer: Signer, rng: np.random.Generator) -> Iterator[tuple[str, tuple]]:
    """Yield (set name, record) for one random pose of `kind`."""
    is_spelling, is_on_arm = kind == "spelling", kind == "difficult" and rng.random() < 0.55
    if kind == "difficult":
        pose = (poses.sample_hand_on_arm_pose if is_on_arm else poses.sample_flexed_wrist_pose)(rng)
    else:
        pose = poses.sample_pose(rng, 1.0 if is_spelling else 0.1)
    posed, left = pose_signer(signer, pose), (is_on_arm or kind == "signing") and rng.random() < 0.35
    if not is_spelling:
        yield f"scenes-{kind}", _render_scene(posed, rng)
    if is_on_arm:
        position = pose.right.wrist + rng.uniform(0.2, 0.6) * (pose.right.elbow - pose.right.wrist)
        yield "forearms", _render_crop(posed, 0, False, rng, position - pose.right.hand_center)
    yield f"crops-{kind}", _render_crop(posed, int(left), is_spelling, rng)


def save_shard(path: Path, records: np.ndarray) -> None:
    """Write `records` to the .npy file `path` atomically."""
    with atomic_write(path) as temporary_path, temporary_path.open("wb") as file:
        np.save(file, records)


def render_shard(train_directory: Path, work_directory: Path, kind: str, shard_index: int, pose_count: int) -> None:
    """Write a shard of `pose_count` poses of `kind`, one of `KINDS`, unless it exists."""
    main_name = kind if kind == EMBEDDING_CROPS else f"crops-{kind}"
    if (work_directory / f"{main_name}-{shard_index:03}.npy").exists():
        return
    rng, assets = np.random.default_rng([KINDS.index(kind), shard_index]), load_signer_assets(train_directory)
    records: dict[str, list] = defaultdict(list)
    if kind == EMBEDDING_CROPS:
        records[main_name] = list(_render_embedding_crops(assets, pose_count, rng))
    else:
        for signer in _sample_signers(assets, pose_count, rng):
            for name, record in _render_pose(kind, signer, rng):
                records[name].append(record)
    # The main file is written last, so that its existence implies the others'.
    for name in sorted(records, key=lambda name: name == main_name):
        record_type = RECORD_TYPES[name.partition("-")[0]]
        save_shard(work_directory / f"{name}-{shard_index:03}.npy", np.array(records[name], record_type))


def load_shards(work_directory: Path, pattern: str) -> list[np.void]:
    """Return the memory-mapped records of all shards whose name starts with `pattern`."""
    shards = (np.asarray(np.load(path, mmap_mode="r")) for path in sorted(work_directory.glob(f"{pattern}-*.npy")))
    return [record for shard in shards for record in shard]
