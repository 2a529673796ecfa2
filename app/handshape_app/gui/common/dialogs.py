"""Modal dialogs. Their text is always plain, because it contains file names and labels."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

CANCEL = "Cancel"


def ask_question(parent: QWidget, text: str, *answers: str) -> str:
    """Return the chosen answer. The first of `answers` is the default, and closing the dialog returns the last."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, "handshape", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.ActionRole) for answer in answers]
    box.setDefaultButton(buttons[0])
    box.setEscapeButton(buttons[-1])
    box.exec()
    box.deleteLater()
    return next(
        (answer for answer, button in zip(answers, buttons, strict=True) if button is box.clickedButton()), answers[-1]
    )


def choose_save_path(parent: QWidget, title: str, suggested_path: Path, file_type: str) -> Path | None:
    """Return a path with the suffix of `suggested_path`, or None. Overwriting an existing file has been confirmed."""
    name, _ = QFileDialog.getSaveFileName(parent, title, str(suggested_path), f"{file_type} (*{suggested_path.suffix})")
    if not name or Path(name).suffix.lower() == suggested_path.suffix.lower():
        return Path(name) if name else None
    path = Path(name + suggested_path.suffix)
    return (
        None if path.exists() and ask_question(parent, f"Replace {path.name}?", "Replace", CANCEL) == CANCEL else path
    )


def choose_directory(parent: QWidget, title: str, initial_directory: Path) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title, str(initial_directory))
    return Path(name) if name else None


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
