"""Lists cameras, and captures their frames."""

import sys
import time
from collections.abc import Generator
from itertools import count
from threading import Event

import cv2
import numpy as np

from handshape.errors import MediaError
from handshape.media.frame import Frame

# On Windows, Media Foundation can take minutes to open a camera, so DirectShow is used.
BACKEND = {"win32": cv2.CAP_DSHOW, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)
# A camera selects its nearest mode. Most cannot send this size uncompressed at their full frame rate.
REQUESTED_PROPERTIES = {
    cv2.CAP_PROP_FRAME_WIDTH: 1280,
    cv2.CAP_PROP_FRAME_HEIGHT: 720,
    cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*"MJPG"),
}
# One read times out after about a second on macOS and Windows, which a starting camera can exceed.
MAX_READ_ATTEMPTS = 8
READ_TIMEOUT = 8  # seconds, for all attempts at one frame
PERMISSION_POLL_INTERVAL = 0.1  # seconds


class NoCameraError(MediaError):
    """The camera is missing or busy, or permission to use it is denied."""


def list_cameras() -> dict[int, str]:
    """The name of each camera, by its OpenCV index. Empty if the system cannot list them."""
    from cv2_enumerate_cameras import enumerate_cameras

    try:
        return dict(sorted((camera.index, camera.name) for camera in enumerate_cameras(BACKEND)))
    except (OSError, RuntimeError):
        return {}


def iter_camera_frames(number: int, stop: Event | None = None) -> Generator[Frame, None, None]:
    """The frames of the camera with index `number`, timed by the monotonic clock, until `stop` is set.

    The camera opens when the first frame is requested.
    """
    stop = stop or Event()
    if BACKEND == cv2.CAP_AVFOUNDATION:
        _request_macos_permission(stop)
    if stop.is_set():
        return
    capture = cv2.VideoCapture(number, BACKEND)
    try:
        if not capture.isOpened():
            raise NoCameraError(
                f"camera {number} cannot be opened: check that it is plugged in, "
                "that no other program is using it, and that handshape is allowed to"
            )
        for property_id, value in REQUESTED_PROPERTIES.items():
            capture.set(property_id, value)
        start_time = None
        for index in count():
            image = _read_image(capture, stop)
            if stop.is_set():
                return
            if image is None and index == 0:
                raise NoCameraError(f"camera {number} sends no frames: check that no other program is using it")
            if image is None:
                raise MediaError(f"camera {number} stopped sending frames: check its cable")
            now = time.monotonic()
            start_time = start_time or now
            yield Frame(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), index, now - start_time)
    finally:
        capture.release()


def _read_image(capture: cv2.VideoCapture, stop: Event) -> np.ndarray | None:
    """The next BGR image, or None after MAX_READ_ATTEMPTS failures, after READ_TIMEOUT, or once `stop` is set."""
    deadline = time.monotonic() + READ_TIMEOUT
    for _ in range(MAX_READ_ATTEMPTS):
        if BACKEND == cv2.CAP_DSHOW:
            # `read` only checks that the buffer is allocated, which DirectShow does before it waits for a frame.
            succeeded, image = capture.retrieve() if capture.grab() else (False, None)
        else:
            succeeded, image = capture.read()
        if succeeded:
            return image
        if stop.is_set() or time.monotonic() > deadline:
            break
    return None


def _request_macos_permission(stop: Event) -> None:
    """Wait until the user has answered the system's prompt, or `stop` is set. OpenCV prompts but does not wait."""
    import AVFoundation

    device, media_type = AVFoundation.AVCaptureDevice, AVFoundation.AVMediaTypeVideo
    if device.authorizationStatusForMediaType_(media_type) == AVFoundation.AVAuthorizationStatusNotDetermined:
        answered = Event()
        device.requestAccessForMediaType_completionHandler_(media_type, lambda granted: answered.set())
        while not answered.wait(PERMISSION_POLL_INTERVAL):
            if stop.is_set():
                return
    if device.authorizationStatusForMediaType_(media_type) != AVFoundation.AVAuthorizationStatusAuthorized:
        raise NoCameraError(
            "camera access is denied: allow it for handshape, or for the terminal that runs it, "
            "in System Settings > Privacy & Security > Camera"
        )
