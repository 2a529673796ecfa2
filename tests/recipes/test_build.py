import os
import sys
from dataclasses import replace

import numpy as np
import pytest

from handshape.config.manifest import verify_manifest
from handshape.errors import HandshapeError
from handshape_resources import MODELS_DIRECTORY
from recipes import __main__ as cli
from recipes.build import Build


@pytest.fixture
def empty_build(tmp_path):
    return Build(tmp_path, tmp_path / "work", tmp_path / "out", effort=0.5)


def modify_archive(path):
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez(path, **arrays, extra=0)


def test_a_second_run_resumes_at_the_interrupted_stage(empty_build, monkeypatch):
    calls = []

    def run_second_stage(_):
        calls.append("second")
        if len(calls) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(cli, "STAGES", {"first": lambda _: calls.append("first"), "second": run_second_stage})
    with pytest.raises(KeyboardInterrupt):
        cli.run_stages(empty_build, None)
    assert not empty_build.output_directory.exists()
    cli.run_stages(empty_build, None)
    cli.run_stages(empty_build, ["first"])
    assert calls == ["first", "second", "second", "first"]


def test_a_rebuilt_model_is_installed_in_the_output_directory_only(empty_build):
    shipped_digests = verify_manifest(MODELS_DIRECTORY)
    empty_build.prepare()
    modify_archive(empty_build.models_directory / "dynamics.npz")
    empty_build.install_models()
    digests = verify_manifest(empty_build.output_directory)
    assert [name for name in digests if digests[name] != shipped_digests[name]] == ["dynamics.npz"]
    assert verify_manifest(MODELS_DIRECTORY) == shipped_digests


def test_a_stale_model_is_loadable_during_the_build_but_is_not_installed(empty_build):
    empty_build.prepare()
    modify_archive(empty_build.models_directory / "affsam.npz")
    empty_build.accept_models()
    verify_manifest(empty_build.models_directory)
    with pytest.raises(HandshapeError, match=r"was built with another affsam\.npz"):
        empty_build.install_models()
    assert not empty_build.output_directory.exists()


def test_a_model_that_is_rebuilt_with_identical_bytes_is_not_stale(empty_build):
    empty_build.prepare()
    modify_archive(dependency := empty_build.models_directory / "affsam.npz")
    os.utime(empty_build.models_directory / "dynamics.npz", (dependency.stat().st_mtime + 1,) * 2)
    empty_build.install_models()
    assert "dynamics.npz" in verify_manifest(empty_build.output_directory)


def test_a_work_directory_rejects_another_effort(empty_build):
    empty_build.prepare()
    with pytest.raises(HandshapeError, match=r"--effort 0\.5"):
        replace(empty_build, effort=1).prepare()


@pytest.mark.parametrize("effort", ["0", "-1", "nan", "inf"])
def test_an_invalid_effort_is_rejected(train_directory, effort, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["recipes", str(train_directory), f"--effort={effort}"])
    with pytest.raises(SystemExit):
        cli.main()
    assert "--effort must be a positive number" in capsys.readouterr().err
