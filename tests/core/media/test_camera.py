"""Cameras on each platform, against mocks of OpenCV's backends and of AVFoundation."""

import importlib
import sys
from itertools import islice
from threading import Event, Timer
from types import SimpleNamespace
from unittest.mock import MagicMock

import cv2
import cv2_enumerate_cameras
import numpy as np
import pytest

from handshape import MediaError
from handshape.media import camera

NOT_DETERMINED, RESTRICTED, DENIED, AUTHORIZED = range(4)
UNFILLED = 99


class MockCapture:
    """`values` holds the grey level of each frame, or None for a timeout. After them, every read times out.

    `read` is OpenCV's: it ignores the result of `retrieve`, and tests whether the buffer is allocated.
    """

    def __init__(self, values, stall_reporter="grab", is_opened=True):
        self.values, self.stall_reporter, self.is_opened = iter(values), stall_reporter, is_opened
        self.released = False

    def isOpened(self):
        return self.is_opened

    def set(self, property_id, value):
        return True

    def grab(self):
        self.value = next(self.values, None)
        return self.value is not None or self.stall_reporter != "grab"

    def retrieve(self):
        return self.value is not None, np.full((4, 4, 3), self.value or UNFILLED, np.uint8)

    def read(self):
        return (True, self.retrieve()[1]) if self.grab() else (False, None)

    def release(self):
        self.released = True


@pytest.fixture
def avfoundation(monkeypatch):
    """macOS, on which OpenCV fails to open a camera unless access is already authorized."""
    module = MagicMock(AVAuthorizationStatusNotDetermined=NOT_DETERMINED, AVAuthorizationStatusAuthorized=AUTHORIZED)
    get_status = module.AVCaptureDevice.authorizationStatusForMediaType_
    get_status.return_value = NOT_DETERMINED
    monkeypatch.setitem(sys.modules, "AVFoundation", module)
    monkeypatch.setattr(camera, "BACKEND", cv2.CAP_AVFOUNDATION)
    values = [None, None, 1, None, 2]
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: MockCapture(values, is_opened=get_status() == AUTHORIZED))
    return module


def answer_prompt_later(avfoundation, status):
    device = avfoundation.AVCaptureDevice

    def answer(handler):
        device.authorizationStatusForMediaType_.return_value = status
        handler(status == AUTHORIZED)

    request = device.requestAccessForMediaType_completionHandler_
    request.side_effect = lambda _, handler: Timer(0.2, answer, [handler]).start()


def read_values(frames, frame_count):
    return [int(frame.picture[0, 0, 0]) for frame in islice(frames, frame_count)]


def test_macos_waits_for_permission_and_survives_read_timeouts(avfoundation):
    answer_prompt_later(avfoundation, AUTHORIZED)
    assert read_values(camera.iter_camera_frames(0), 2) == [1, 2]


@pytest.mark.parametrize("status", [NOT_DETERMINED, RESTRICTED, DENIED])
def test_macos_names_the_setting_when_permission_is_denied(avfoundation, status):
    avfoundation.AVCaptureDevice.authorizationStatusForMediaType_.return_value = status
    answer_prompt_later(avfoundation, DENIED)
    with pytest.raises(camera.NoCameraError, match="Privacy & Security > Camera"):
        next(camera.iter_camera_frames(0))


def test_waiting_for_permission_can_be_cancelled(avfoundation):
    stop = Event()
    Timer(0.2, stop.set).start()
    assert list(camera.iter_camera_frames(0, stop)) == []


def test_macos_cameras_are_listed_in_opencvs_order(avfoundation, monkeypatch):
    devices = [
        SimpleNamespace(uniqueID=lambda key=key: key, localizedName=lambda name=name: name, modelID=str)
        for key, name in [("EAB7", "FaceTime HD"), ("0x14", "USB camera")]
    ]
    discover = avfoundation.AVCaptureDeviceDiscoverySession.discoverySessionWithDeviceTypes_mediaType_position_
    discover.return_value.devices.return_value = devices
    backend = importlib.import_module("cv2_enumerate_cameras.macos_backend")
    monkeypatch.setattr(backend, "AVFoundation", avfoundation)
    for name in ("supported_backends", "cameras_generator"):
        monkeypatch.setattr(cv2_enumerate_cameras, name, getattr(backend, name))
    assert camera.list_cameras() == {0: "USB camera", 1: "FaceTime HD"}


def test_cameras_keep_their_indices_across_gaps(monkeypatch):
    cameras = [SimpleNamespace(index=2, name="Desk"), SimpleNamespace(index=0, name="Built-in")]
    monkeypatch.setattr(cv2_enumerate_cameras, "enumerate_cameras", lambda _: cameras)
    assert list(camera.list_cameras().items()) == [(0, "Built-in"), (2, "Desk")]


@pytest.mark.parametrize("stall_reporter", ["grab", "retrieve"])
def test_a_stalled_directshow_camera_gives_no_unfilled_frame(monkeypatch, stall_reporter):
    capture = MockCapture([1, None, 2], stall_reporter)
    monkeypatch.setattr(camera, "BACKEND", cv2.CAP_DSHOW)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture)
    frames = camera.iter_camera_frames(0)
    assert read_values(frames, 2) == [1, 2]
    with pytest.raises(MediaError, match="camera 0 stopped sending frames"):
        next(frames)
    assert capture.released
