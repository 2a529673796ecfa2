import numpy as np
import pytest

from handshape.geometry import transform_points
from recipes.datasets import augmentation
from recipes.datasets.compositing import sample_crop_transform
from recipes.datasets.renders import compute_bounding_box


@pytest.mark.parametrize("aspect", [1, -1, 1.3])
def test_affine_maps_source_to_target_and_scales_area(aspect):
    source, target = np.array([3.0, 8]), np.array([40.0, 10])
    matrix = augmentation.make_affine(source, target, 2, 0.7, aspect)
    assert transform_points(source, matrix) == pytest.approx(target)
    assert np.linalg.det(matrix[:, :2]) == pytest.approx(4 * np.sign(aspect))


@pytest.mark.parametrize("scale", [0.5, 1, 2])
def test_warp_agrees_with_the_point_transform_with_and_without_supersampling(scale):
    image = np.zeros((64, 64), np.uint8)
    image[20:29, 30:39] = 255
    matrix = augmentation.make_affine(np.array([34.0, 24]), np.array([18.0, 25]), scale, 0.3, 1)
    warped = augmentation.warp_image(image, matrix, 48)
    centroid = (np.indices(warped.shape)[::-1] * warped).sum((1, 2)) / warped.sum()
    assert centroid == pytest.approx([18, 25], abs=0.1)


def test_alpha_composite_takes_premultiplied_colors():
    layer = np.array([[[0, 0, 0, 0], [50, 0, 0, 128], [10, 20, 30, 255]]], np.uint8)
    result = augmentation.alpha_composite(layer, np.full((1, 3, 3), 200, np.uint8))
    assert result.tolist() == [[[200, 200, 200], [150, 100, 100], [10, 20, 30]]]


def test_darken_skin_preserves_the_background():
    image = np.full((32, 32, 3), (90, 140, 200), np.uint8)
    image[8:24, 8:24] = 220, 160, 130
    result = augmentation.darken_skin(image, np.array([[16, 16]]), np.random.default_rng(0))
    assert (result[16, 16] < 0.75 * image[16, 16]).all()
    assert np.array_equal(result[:4], image[:4])


def test_crop_transform_without_jitter_centers_and_scales_the_hand():
    rng = np.random.default_rng(0)
    joints = rng.uniform(100, 180, (21, 2))
    matrix = sample_crop_transform(joints, 64, 1.6, -1, (0.5, 0, 0), rng)
    assert compute_bounding_box(transform_points(joints, matrix)) == pytest.approx([31.5, 31.5, 40])
    assert np.linalg.det(matrix[:, :2]) < 0
