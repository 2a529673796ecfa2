"""The shipped models and the demo clip. models/README.md is their card."""

from pathlib import Path

MODELS_DIRECTORY = Path(__file__).parent / "models"
DEMO_CLIP_PATH = Path(__file__).parent / "demo.mp4"
INVENTORY_PATH = Path(__file__).parent / "inventory.csv"
ICONS_DIRECTORY = Path(__file__).parent / "icons"
