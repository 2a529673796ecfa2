"""Renders upright hand crops as signing shows them: with the body and the other hand, in lexical proportions."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from recipes.datasets.renders import compute_bounding_box, load_signer_assets, save_shard
from recipes.pose.classes import CLASS_NAMES, NO_SHAPE_INDEX, compute_lexical_frequencies
from recipes.pose.records import RENDER_RECORD, STORED_SCALE, STORED_SIZE, compute_palm_axis
from recipes.render import handshapes, poses
from recipes.render.scene import Camera, pose_signer, render_signer, sample_lighting
from recipes.render.signer import Signer, sample_signer
from recipes.render.skeleton import convert_joints_to_keypoints

POSES_PER_SIGNER = 10
RASTER_SIZE = 224  # pixels, before downsampling to STORED_SIZE
FINGERSPELLING_FRACTION = 0.33
LEXICAL_FRACTION = 0.6  # of the signing poses; the others draw the handshape uniformly
MIN_VISIBLE_FRACTION = 0.35
DIGIT_ANGLE_COUNTS = (6, 4, 4, 4, 4)


def _relax_angles(angles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Move each digit part of the way to a relaxed pose, as fluent signers do."""
    fractions = rng.uniform(0, 0.3) * rng.uniform(0.3, 1, 5).repeat(DIGIT_ANGLE_COUNTS)
    return angles + fractions * (handshapes.sample_relaxed_angles(rng) - angles)


def _sample_signing_pose(frequencies: np.ndarray, rng: np.random.Generator) -> poses.BodyPose:
    """Return a one- or two-handed pose whose right hand has a handshape, or is at rest."""
    head = rng.normal(0, [0.12, 0.22, 0.08])
    if rng.random() < 0.04:
        right, left = poses.sample_resting_arm(rng), poses.sample_resting_arm(rng)
        return poses.BodyPose(*((right, left) if rng.random() < 0.5 else poses.sample_clasped_arms(rng)), head)
    pose = poses.sample_pose(rng, 0) if rng.random() < 0.88 else poses.sample_flexed_wrist_pose(rng)
    if pose.right.wrist[1] < 2 or rng.random() < 0.2:
        pose = replace(
            pose,
            right=poses.sample_reaching_arm(poses.sample_signing_position(rng), rng),
            left=poses.sample_resting_arm(rng),
        )
    if rng.random() < 0.04:
        return replace(pose, right=replace(pose.right, angles=handshapes.sample_background_angles(rng), shape=""))
    name = str(rng.choice(CLASS_NAMES, p=frequencies[:NO_SHAPE_INDEX] if rng.random() < LEXICAL_FRACTION else None))
    angles = handshapes.sample_shape_angles(name, rng)
    right = replace(pose.right, angles=_relax_angles(angles, rng) if rng.random() < 0.6 else angles, shape=name)
    return poses.BodyPose(right, replace(pose.left, angles=angles) if rng.random() < 0.3 else pose.left, head)


def _sample_spelling_pose(rng: np.random.Generator) -> poses.BodyPose:
    arm = poses.sample_spelling_arm(str(rng.choice(poses.SPELLED_SHAPES)), rng, rng.uniform(0.8, 1.5))
    if rng.random() < 0.02:
        arm = replace(arm, angles=handshapes.sample_background_angles(rng), shape="")
    return poses.BodyPose(arm, poses.sample_resting_arm(rng), rng.normal(0, 0.15, 3))


def render_crop(signer: Signer, pose: poses.BodyPose, is_spelled: bool, rng: np.random.Generator) -> tuple | None:
    """Return the `RENDER_RECORD` of the pose's right hand, or None if it is mostly occluded."""
    posed = pose_signer(signer, pose)
    yaw_deviation = 0.13 if is_spelled else rng.choice([0.25, 0.25, 0.7])
    view = Rotation.from_rotvec(rng.normal(0, [0.13, yaw_deviation, 0.03])).as_matrix()
    joints, distance = posed.joints[0], np.exp(rng.uniform(1.0 if is_spelled else 1.8, 3))
    projected = Camera(view, joints.mean(0), distance, 1, 1, 1).project(joints)[:, :2]
    x, y, size = compute_bounding_box(projected)
    axis = compute_palm_axis(projected) / size
    # The tracker's angle is unreliable when the palm points at the camera.
    angle = np.arctan2(axis[0], -axis[1]) + rng.normal(0, 0.04 / (np.linalg.norm(axis) + 0.02))
    roll = Rotation.from_rotvec([0, 0, -angle]).as_matrix()
    target = joints.mean(0) + view @ [x, -y, 0]
    camera = Camera(view @ roll, target, distance, size * STORED_SCALE, RASTER_SIZE, RASTER_SIZE)
    arms_only = rng.random() < (0.7 if is_spelled else 0.35)
    result = render_signer(posed, camera, sample_lighting(rng), arms_only=arms_only)
    if result.visible_masks[0].sum() < MIN_VISIBLE_FRACTION * result.amodal_masks[0].sum():
        return None
    points = camera.project(convert_joints_to_keypoints(joints))
    keypoints = np.column_stack([(points[:, :2] + 0.5) / RASTER_SIZE - 0.5, points[:, 2] - points[0, 2]])
    keypoints *= [STORED_SCALE, STORED_SCALE, 1 / size]
    image, mask = (
        cv2.resize(cv2.convertScaleAbs(layer, alpha=255), (STORED_SIZE, STORED_SIZE), interpolation=cv2.INTER_AREA)
        for layer in (result.image, result.amodal_masks[0].view(np.uint8))
    )
    class_index = CLASS_NAMES.index(pose.right.shape) if pose.right.shape else NO_SHAPE_INDEX
    return image, angle, keypoints, class_index, is_spelled, mask


def render_records(train_directory: Path, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` `RENDER_RECORD` rows of random signers."""
    assets, frequencies = load_signer_assets(train_directory), compute_lexical_frequencies()
    records: list[tuple] = []
    while len(records) < count:
        signer = sample_signer(assets, rng)
        for is_spelled in rng.random(POSES_PER_SIGNER) < FINGERSPELLING_FRACTION:
            pose = _sample_spelling_pose(rng) if is_spelled else _sample_signing_pose(frequencies, rng)
            if record := render_crop(signer, pose, is_spelled, rng):
                records.append(record)
    return np.array(records[:count], RENDER_RECORD)


def render_shard(train_directory: Path, work_directory: Path, index: int, size: int) -> None:
    """Write shard `index` to `work_directory`, unless it exists."""
    if not (path := work_directory / f"pose-renders-{index:03}.npy").exists():
        save_shard(path, render_records(train_directory, size, np.random.default_rng([7, index])))
