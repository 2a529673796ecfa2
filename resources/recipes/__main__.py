"""Rebuilds the shipped models, the icons and the demo clip. Run it again to resume after an interruption."""

import argparse
import logging
import math
from collections.abc import Collection
from pathlib import Path

from handshape.errors import HandshapeError
from recipes.build import Build
from recipes.stages import STAGES

logger = logging.getLogger("recipes")


def run_stages(build: Build, requested_names: Collection[str] | None) -> None:
    """Run the stages in `requested_names` or, if that is None, every stage that has not finished. Then install."""
    build.prepare()
    for name, run_stage in STAGES.items():
        marker_path = build.work_directory / f"{name}.done"
        if not marker_path.exists() if requested_names is None else name in requested_names:
            logger.info("stage %s", name)
            build.accept_models()
            run_stage(build)
            marker_path.touch()
    build.install_models()


def main() -> None:
    parser = argparse.ArgumentParser("python -m recipes", description=__doc__)
    parser.add_argument("train", type=Path, help="the directory of training data")
    parser.add_argument("--work", type=Path, default=Path("build/recipes"), help="the directory for intermediate files")
    parser.add_argument("--out", type=Path, help="the output directory (default: replace the shipped files)")
    parser.add_argument("--effort", type=float, default=1.0, help="scales the data read, the renders and the steps")
    parser.add_argument("--only", nargs="+", choices=STAGES, help="the stages to run, even if they have finished")
    parser.add_argument("--mediapipe-python", type=Path, help="a Python with mediapipe 0.10.21 (default: uv makes one)")
    options = parser.parse_args()
    if not (options.train / "landmarks.csv").is_file():
        parser.error(f"{options.train} has no landmarks.csv; docs/models.md describes the training data")
    if not 0 < options.effort < math.inf:
        parser.error(f"--effort must be a positive number, not {options.effort}")
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logger.setLevel(logging.INFO)
    try:
        run_stages(
            Build(options.train, options.work, options.out, options.effort, options.mediapipe_python), options.only
        )
    except HandshapeError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
