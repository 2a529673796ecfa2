"""Unsaved changes, stored in the user's state directory so that they survive a crash and need no writable corpus."""

import hashlib
import json
import os
import uuid
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_state_path

from handshape.annotation.document import Document
from handshape.annotation.model import Annotation, AnnotationStatus, Change, Field, Sign
from handshape.elan.tiers import TierEntry
from handshape.elan.xml_tree import EafError
from handshape.geometry import Side
from handshape.storage.files import write_bytes

FORMAT_KIND, FORMAT_VERSION = "handshape autosave", 2


class Autosave(NamedTuple):
    """`change` was made to `eaf_path`, which need not exist. `tiers` are those of its `TierMapping`."""

    eaf_path: Path
    video: Path | None
    tiers: dict[Side, str]
    change: Change


def get_autosave_directory() -> Path:
    return user_state_path("handshape", appauthor=False) / "autosave"


def _get_file_prefix(document: Document) -> str:
    return hashlib.sha256(os.fsencode(document.path.resolve())).hexdigest()[:24]


def make_autosave_path(document: Document) -> Path:
    """Return a path that no other window uses, even for the same file."""
    return get_autosave_directory() / f"{_get_file_prefix(document)}-{uuid.uuid4().hex}.json"


def find_autosaves(document: Document | None) -> list[Path]:
    """Return the autosaves of the document's file, or of every file, oldest first."""
    pattern = f"{_get_file_prefix(document) if document else '*'}-*.json"
    return sorted(get_autosave_directory().glob(pattern), key=os.path.getmtime)


def _format_annotation(annotation: Annotation) -> list[Any]:
    """Return the row of a segment, as in version 1. That of a sign's annotation also has its field and its gloss."""
    row = [annotation.id, annotation.side, annotation.start, annotation.end, annotation.status, annotation.label]
    if parent := annotation.sign and annotation.sign.get_parent(annotation.side):
        row += [annotation.field, [parent.start, parent.end, parent.text, parent.id]]
    return row


def _parse_annotation(row: list[Any]) -> Annotation:
    annotation_id, side, start, end, status, label, *sign_cells = row
    field, sign = Field.SEGMENT, None
    if sign_cells:
        field, (gloss_start, gloss_end, gloss, gloss_id) = sign_cells
        parent = TierEntry(int(gloss_start), int(gloss_end), gloss, gloss_id)
        sign = Sign(parent.start, parent.end, gloss, gloss_id, parent, parent)
    status, field = AnnotationStatus(status), Field(field)
    return Annotation(annotation_id, Side(side), int(start), int(end), status, label, (), field, sign)


def write_autosave(path: Path, document: Document) -> None:
    """Store the unsaved change, or delete `path` if there is none."""
    change = document.get_unsaved_change()
    if not change:
        path.unlink(missing_ok=True)
        return
    stored = {
        "kind": FORMAT_KIND,
        "version": FORMAT_VERSION,
        "file": str(document.path.resolve()),
        "video": document.video and str(document.video.resolve()),
        "tiers": document.tier_mapping.tiers,
        "removed": list(map(_format_annotation, change.removed)),
        "added": list(map(_format_annotation, change.added)),
    }
    write_bytes(path, json.dumps(stored).encode())


def read_autosave(path: Path) -> Autosave:
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] > FORMAT_VERSION:
            raise EafError(f"{path}: is in format {stored['version']}, which needs a newer handshape")
        change = Change(*(tuple(map(_parse_annotation, stored[key])) for key in ("removed", "added")))
        video = Path(stored["video"]) if stored["video"] else None
        return Autosave(Path(stored["file"]), video, {side: stored["tiers"][side] for side in Side}, change)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise EafError(f"{path}: cannot be read as an autosave") from error
