import numpy as np
import pytest

from handshape.geometry import Box
from handshape.networks.crops import SEGMENTER_CROP_SIZE
from recipes.datasets import detector, renders
from recipes.datasets.hard_negatives import load_hard_negatives
from recipes.datasets.photos import SHAPE_INDICES, list_body_photos, load_photos
from recipes.datasets.segmenter import SegmenterDataset


@pytest.mark.parametrize(("effort", "expected_count"), [(1, 8), (0.5, 4), (0.001, 3)])
def test_effort_selects_a_fraction_of_each_photo_set(build, effort, expected_count):
    photos = load_photos(build.train_directory, build.work_directory, effort)
    sources = [photo.source for photo in photos]
    assert sources == ["fingers-subhi"] * expected_count + ["digits-ankara"] * expected_count
    assert {hand.shape for photo in photos for hand in photo.hands} == {SHAPE_INDICES["L"]}
    assert len(list_body_photos(build.train_directory, effort)) == expected_count


def test_an_existing_shard_is_not_rendered_again(build, monkeypatch):
    monkeypatch.delattr(renders, "sample_signer")
    renders.render_shard(build.train_directory, build.work_directory, "signing", 0, 5)
    assert len(renders.load_shards(build.work_directory, "crops-signing")) == 5
    assert len(renders.load_shards(build.work_directory, "scenes")) == 10


def test_rendered_joints_lie_inside_the_amodal_mask(build):
    for record in renders.load_shards(build.work_directory, "crops"):
        visible_mask, amodal_mask = record["layers"][..., 4], record["layers"][..., 5]
        columns, rows = np.rint(record["joints"][5:20]).astype(int).T
        assert np.mean(amodal_mask[rows, columns] > 127) > 0.9
        assert (visible_mask <= amodal_mask).all()


def test_detector_target_decodes_to_its_box():
    example = detector.DetectorExample(np.zeros((128, 128, 3), np.uint8))
    example.add_target(detector.LEFT, 50.0, 77.0, 24.0)
    channel, row, column = np.unravel_index(example.heatmaps.argmax(), example.heatmaps.shape)
    dx, dy, log_size = example.boxes[channel, :, row, column]
    center = detector.CELL_CENTERS[[column, row]] + detector.STRIDE * np.array([dx, dy])
    assert (channel, example.heatmaps.max()) == (detector.LEFT, 1)
    assert [*center, detector.STRIDE * np.exp(log_size)] == pytest.approx([50, 77, 24])


def test_a_target_just_outside_the_image_is_neither_positive_nor_negative():
    example = detector.DetectorExample(np.zeros((128, 128, 3), np.uint8))
    example.add_target(detector.RIGHT, -3.0, 60.0, 30.0)
    assert not example.heatmaps.any()
    assert example.negative_weights[detector.RIGHT, 7, 0] == 0


def test_hard_negatives_avoid_the_labeled_hands(build):
    photos, compositor = build.load_photos()
    negatives = load_hard_negatives(photos, compositor.backgrounds, build.work_directory)
    assert negatives
    for negative in negatives:
        hand_box = Box(*renders.compute_bounding_box(negative.photo.hands[0].joints))
        assert Box(*negative.box).normalized_distance(hand_box) > 0.85


def test_detector_dataset_samples_targets_in_every_channel(build):
    (photos, compositor), rng = build.load_photos(), np.random.default_rng(0)
    dataset = detector.DetectorDataset(build.work_directory, photos, compositor.backgrounds)
    examples = [dataset(rng) for _ in range(100)]
    assert {example.image.shape for example in examples} == {(128, 128, 3)}
    assert np.max([example.heatmaps for example in examples], axis=(0, 2, 3)).tolist() == [1, 1, 1]
    assert np.isfinite([example.boxes for example in examples]).all()


def test_segmenter_dataset_samples_consistent_targets(build):
    (photos, compositor), rng = build.load_photos(), np.random.default_rng(0)
    dataset = SegmenterDataset(build.work_directory, photos, compositor)
    examples = [dataset(rng) for _ in range(150)]
    assert {example.image.shape for example in examples} == {(SEGMENTER_CROP_SIZE, SEGMENTER_CROP_SIZE, 3)}
    assert {(example.present, example.is_right) for example in examples} == {(0, 1), (1, 0), (1, 1)}
    assert any(example.occluded_fraction > 0.2 for example in examples)
    for example in examples:
        assert (example.masks[..., 0] <= example.masks[..., 1]).all()
        assert example.masks[..., 1].any() == example.present
