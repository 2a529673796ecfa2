import shutil
from dataclasses import replace

import pytest

from handshape import HandshapeError
from handshape.config.manifest import FILE_NAME, verify_manifest, write_manifest
from handshape.config.models import Models, load_default_models
from handshape_resources import MODELS_DIRECTORY


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(MODELS_DIRECTORY, tmp_path / "models")


def test_shipped_manifest_is_current(directory):
    write_manifest(directory)
    assert (directory / FILE_NAME).read_text() == (MODELS_DIRECTORY / FILE_NAME).read_text()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("segmenter.onnx", b"other", "segmenter.onnx: does not match"),
        ("extra.npz", b"other", "extra.npz: does not match"),
        ("detector.onnx", None, "detector.onnx: the model file is missing"),
        (FILE_NAME, None, "missing or damaged"),
        (FILE_NAME, b"[", "missing or damaged"),
        (FILE_NAME, b'{"format": 99}', "newer handshape"),
    ],
)
def test_mismatch_is_an_error(directory, name, content, cause):
    (directory / name).write_bytes(content) if content else (directory / name).unlink()
    with pytest.raises(HandshapeError, match=cause):
        Models.load(directory)


def test_replaced_dependency_invalidates_its_dependent_until_accepted(directory, affsam_model):
    replace(affsam_model, distortion_deviation=0.2).save(directory / "affsam.npz")
    for _ in range(2):
        write_manifest(directory)
        with pytest.raises(HandshapeError, match=r"dynamics\.npz: was built with another affsam\.npz"):
            verify_manifest(directory)
    write_manifest(directory, accepted_names=["dynamics.npz"])
    assert Models.load(directory).digest != load_default_models().digest
