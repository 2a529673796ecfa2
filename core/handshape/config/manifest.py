"""The model manifest: the digest and interface of each model file, and the files that it was built with.

After adding or replacing a model file, run `python -m handshape.config.manifest`.
"""

import argparse
import hashlib
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from handshape.errors import HandshapeError
from handshape.storage.files import write_bytes
from handshape_resources import MODELS_DIRECTORY

FILE_NAME, FORMAT_VERSION = "manifest.json", 1
MODEL_SUFFIXES = (".onnx", ".npz")
DEPENDENCIES = {
    "affsam.npz": ("segmenter.onnx",),
    "pose.onnx": ("appearance.onnx",),
    "pose-live.onnx": ("pose.onnx",),
    "dictionary.npz": ("pose.onnx",),
    "dynamics.npz": ("affsam.npz",),
    "tracker.npz": ("detector.onnx", "segmenter.onnx"),
}
"""For each file, the files whose outputs it was learned from. Replacing one of those invalidates it."""


def _compute_digests(directory: Path) -> dict[str, str]:
    paths = sorted(path for path in directory.iterdir() if path.suffix in MODEL_SUFFIXES)
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def _read_entries(directory: Path) -> dict[str, Any]:
    path = directory / FILE_NAME
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] > FORMAT_VERSION:
            raise HandshapeError(f"{path}: is in format {manifest['format']}, which needs a newer handshape")
        return manifest["files"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise HandshapeError(f"{path}: the model manifest is missing or damaged") from error


def _describe_interface(path: Path) -> dict[str, dict[str, str]]:
    """Return the names and dimensions of a network's inputs and outputs, or of an archive's arrays."""
    if path.suffix == ".npz":
        with np.load(path) as archive:
            return {"arrays": {name: str(list(array.shape)) for name, array in archive.items()}}
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return {
        "inputs": {tensor.name: str(tensor.shape) for tensor in session.get_inputs()},
        "outputs": {tensor.name: str(tensor.shape) for tensor in session.get_outputs()},
    }


def write_manifest(directory: Path, accepted_names: Collection[str] = ()) -> None:
    """Write the manifest of the model files in `directory`.

    A new or changed file is recorded as built with the present versions of its `DEPENDENCIES`. An unchanged file keeps
    its record, so that a stale one is still detected, unless it is among `accepted_names`.
    """
    digests = _compute_digests(directory)
    old_entries = _read_entries(directory) if (directory / FILE_NAME).exists() else {}
    entries = {}
    for name, digest in digests.items():
        old_entry = old_entries.get(name, {})
        recorded = old_entry["built_with"] if old_entry.get("sha256") == digest and name not in accepted_names else {}
        built_with = {
            dependency: recorded.get(dependency, digests[dependency])
            for dependency in DEPENDENCIES.get(name, ())
            if dependency in digests
        }
        entries[name] = {"sha256": digest, "built_with": built_with, **_describe_interface(directory / name)}
    text = json.dumps({"format": FORMAT_VERSION, "files": entries}, indent=2)
    write_bytes(directory / FILE_NAME, f"{text}\n".encode())


def verify_manifest(directory: Path) -> dict[str, str]:
    """Return the SHA-256 of each model file, by name. Raise `HandshapeError` if any disagrees with the manifest."""
    entries, digests = _read_entries(directory), _compute_digests(directory)
    for name in sorted(entries.keys() | digests.keys()):
        if name not in digests:
            raise HandshapeError(f"{directory / name}: the model file is missing; reinstall handshape")
        if digests[name] != entries.get(name, {}).get("sha256"):
            raise HandshapeError(
                f"{directory / name}: does not match {FILE_NAME}; reinstall handshape or, if the file was replaced "
                "on purpose, run `python -m handshape.config.manifest`"
            )
    for name, entry in entries.items():
        for dependency, digest in entry["built_with"].items():
            if digests.get(dependency) != digest:
                raise HandshapeError(f"{directory / name}: was built with another {dependency}, and must be rebuilt")
    return digests


def main() -> None:
    parser = argparse.ArgumentParser("python -m handshape.config.manifest", description="Write the model manifest.")
    parser.add_argument("directory", nargs="?", type=Path, default=MODELS_DIRECTORY, help="default: the shipped models")
    parser.add_argument(
        "--accept", nargs="+", default=(), metavar="NAME", help="files that remain valid with their new dependencies"
    )
    options = parser.parse_args()
    try:
        write_manifest(options.directory, options.accept)
        verify_manifest(options.directory)
    except HandshapeError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
