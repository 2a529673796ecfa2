import cv2
import numpy as np
import pytest

from handshape.affsam.outline import GRID_TO_MODEL, compute_coarse_field, load_outline_model
from handshape.results.outline_evidence import compute_evidence
from handshape.results.overlay_masks import Silhouette

IMAGE_SIZE, SKIN_COLOR = 300, (200, 150, 120)
BLANK_IMAGE = np.zeros((IMAGE_SIZE, IMAGE_SIZE, 3), np.uint8)
FINGER_ANGLES = np.radians([-62, -22, -4, 14, 34])


def make_spread_hand(warp):
    """Return the keypoints (21, 3) of a flat hand with spread fingers, in the pixels of `warp`."""
    bases = np.array([[-0.2, 0.45], [-0.25, -0.1], [-0.04, -0.14], [0.15, -0.1], [0.32, -0.02]])
    directions = np.column_stack([np.sin(FINGER_ANGLES), -np.cos(FINGER_ANGLES)])
    digits = bases[:, None] + np.array([0, 0.36, 0.58, 0.78])[:, None] * directions[:, None]
    points = np.vstack([[0, 0.7], *digits]) @ warp[:2, :2].T + warp[:2, 2]
    return np.column_stack([points, np.zeros(21)]).astype(np.float32)


def draw_hand(keypoints, warp):
    image, points = np.full((IMAGE_SIZE, IMAGE_SIZE, 3), 40, np.uint8), np.rint(keypoints[:, :2]).astype(np.int32)
    cv2.fillConvexPoly(image, cv2.convexHull(points[[0, 1, 2, 5, 9, 13, 17]]), SKIN_COLOR)
    digits = [points[[0, *range(start, start + 4)]] for start in range(1, 21, 4)]
    return cv2.polylines(image, digits, False, SKIN_COLOR, round(0.17 * np.hypot(*warp[0, :2])), cv2.LINE_AA)


def render_mask(model, keypoints, warp, image=BLANK_IMAGE):
    outline_model, coarse_field = load_outline_model(), compute_coarse_field(model, np.zeros(35))
    field = outline_model.project(compute_evidence(image, coarse_field, keypoints, warp))
    return Silhouette(field, warp @ GRID_TO_MODEL).render_mask(IMAGE_SIZE, IMAGE_SIZE)


@pytest.mark.parametrize("linear", [[[90, 0], [0, 90]], [[-90, 0], [0, 90]], [[30, -52], [52, 30]]])
def test_a_spread_hand_has_five_separate_fingers(affsam_model, linear):
    warp = np.vstack([np.column_stack([linear, [150, 150]]), [0, 0, 1]]).astype(float)
    keypoints = make_spread_hand(warp)
    mask = render_mask(affsam_model, keypoints, warp, draw_hand(keypoints, warp))
    columns, rows = np.rint(keypoints[:, :2]).astype(int).T
    assert mask[rows, columns][1:].all()
    palm = cv2.circle(np.zeros(mask.shape, np.uint8), (150, 150), round(0.68 * np.hypot(*linear[0])), 1, cv2.FILLED)
    labels = cv2.connectedComponents((mask & (palm == 0)).view(np.uint8))[1]
    assert len(set(labels[rows, columns][4::4]) - {0}) == 5


def test_keypoints_that_contradict_the_fit_are_ignored(affsam_model):
    warp = np.array([[90.0, 0, 150], [0, 90, 150], [0, 0, 1]])
    displaced = make_spread_hand(warp) + np.array([100, 0, 0], np.float32)
    expected = render_mask(affsam_model, np.full((21, 3), np.nan), warp)
    np.testing.assert_array_equal(render_mask(affsam_model, displaced, warp), expected)
    assert expected.sum() == pytest.approx(90**2, rel=0.15)


def test_the_stored_eigenimages_are_orthonormal():
    eigenimages = load_outline_model().eigenimages
    np.testing.assert_allclose(eigenimages @ eigenimages.T, np.eye(len(eigenimages)), atol=0.01)


def test_a_hidden_hand_keeps_the_fingers_of_its_keypoints(affsam_model):
    keypoints = make_spread_hand(warp := np.array([[90.0, 0, 150], [0, 90, 150], [0, 0, 1]]))
    columns, rows = np.rint(keypoints[3::4, :2]).astype(int).T
    assert render_mask(affsam_model, keypoints, warp)[rows, columns].all()


def test_the_image_corrects_misplaced_keypoints(affsam_model):
    keypoints = make_spread_hand(warp := np.array([[90.0, 0, 150], [0, 90, 150], [0, 0, 1]]))
    image, displaced = draw_hand(keypoints, warp), keypoints + np.array([6, 0, 0], np.float32)
    error_count, blank_error_count = (
        np.count_nonzero(render_mask(affsam_model, displaced, warp, shown) != (image[..., 0] > 120))
        for shown in (image, BLANK_IMAGE)
    )
    assert error_count < 0.7 * blank_error_count
