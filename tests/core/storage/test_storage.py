from pathlib import Path

import numpy as np
import pytest

from handshape import HandshapeError
from handshape.affsam.model import FORMAT_KIND, FORMAT_VERSION, AffSam
from handshape.storage.files import atomic_write, save_arrays
from handshape_resources import MODELS_DIRECTORY


def test_a_model_survives_saving(affsam_model, tmp_path):
    affsam_model.save(tmp_path / "model.npz")
    loaded = AffSam.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.eigenimages, affsam_model.eigenimages)
    assert loaded.distortion_deviation == affsam_model.distortion_deviation


def test_files_of_another_kind_or_a_newer_format_are_refused(tmp_path):
    save_arrays(tmp_path / "new.npz", FORMAT_KIND, FORMAT_VERSION + 1)
    (tmp_path / "text.npz").write_text("hello")
    np.savez(tmp_path / "pickled.npz", kind=FORMAT_KIND, version=FORMAT_VERSION, mean=np.array([Path()]))
    cases = {
        "new.npz": "newer handshape",
        "text.npz": "not a",
        "pickled.npz": "not a",
        MODELS_DIRECTORY / "dynamics.npz": "holds a",
    }
    for name, cause in cases.items():
        with pytest.raises(HandshapeError, match=cause):
            AffSam.load(tmp_path / name)


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "table.csv").write_text("old")

    def write_and_interrupt():
        with atomic_write(path) as partial:
            partial.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_interrupt()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("table.csv", "old")]


def test_shipped_resources_stay_under_25_megabytes():
    assert sum(path.stat().st_size for path in MODELS_DIRECTORY.parent.rglob("*")) < 25e6
