"""The directories and options of one run of the recipes, and the installation of its models."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from handshape.config import manifest
from handshape.errors import HandshapeError
from handshape_resources import MODELS_DIRECTORY
from recipes.datasets.compositing import Compositor
from recipes.datasets.photos import TrainingPhoto, load_backgrounds, load_photos


@dataclass(frozen=True)
class Build:
    """`output_directory` is None to replace the shipped files. `mediapipe_python` is None to let uv provide one.

    Stages read and write `models_directory`, which starts as a copy of the shipped models. The shipped models are
    therefore usable throughout, and a single stage can run alone.
    """

    train_directory: Path
    work_directory: Path
    output_directory: Path | None = None
    effort: float = 1.0
    mediapipe_python: Path | None = None

    @property
    def models_directory(self) -> Path:
        return self.work_directory / "models"

    def prepare(self) -> None:
        """Create the work directory. Raise `HandshapeError` if it holds the results of another effort."""
        path = self.work_directory / "effort.txt"
        if not path.exists():
            documents = shutil.ignore_patterns("*.md", "*.txt")
            shutil.copytree(MODELS_DIRECTORY, self.models_directory, ignore=documents, dirs_exist_ok=True)
            path.write_text(str(self.effort))
        elif float(previous := path.read_text()) != self.effort:
            raise HandshapeError(f"{self.work_directory}: was started with --effort {previous}; choose another --work")

    def load_photos(self) -> tuple[list[TrainingPhoto], Compositor]:
        """Return the training photos, and a compositor over them and the shards that exist so far."""
        photos = load_photos(self.train_directory, self.work_directory, self.effort)
        backgrounds = load_backgrounds(self.train_directory, photos, self.effort)
        return photos, Compositor(self.work_directory, photos, backgrounds)

    def accept_models(self) -> None:
        """Make `models_directory` loadable, although some of its files are yet to be rebuilt."""
        manifest.write_manifest(self.models_directory, accepted_names=manifest.DEPENDENCIES)

    def install_models(self) -> None:
        """Copy the models to the output. Raise `HandshapeError`, and copy nothing, if one of them is stale."""
        shutil.copy(MODELS_DIRECTORY / manifest.FILE_NAME, self.models_directory)
        # A stage may write identical bytes, so its output's digest does not show that it ran after its dependencies.
        times = {path.name: path.stat().st_mtime_ns for path in self.models_directory.iterdir()}
        current_names = [
            name
            for name, dependencies in manifest.DEPENDENCIES.items()
            if all(times[name] > times[dependency] for dependency in dependencies)
        ]
        manifest.write_manifest(self.models_directory, current_names)
        manifest.verify_manifest(self.models_directory)
        shutil.copytree(self.models_directory, self.output_directory or MODELS_DIRECTORY, dirs_exist_ok=True)
