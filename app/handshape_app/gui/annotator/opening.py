"""Finds the video of an ELAN file, and the ELAN file of a video."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from handshape.annotation.discovery import get_sidecar_eaf_path
from handshape.annotation.document import Document
from handshape.annotation.eaf import Eaf
from handshape.annotation.glosses import find_gloss_tiers
from handshape.annotation.relinking import find_replacement_video, relink_directory
from handshape.annotation.selection import AmbiguityError
from handshape.annotation.tier_mapping import TierMapping, make_tier_names
from handshape.annotation.videos import describe_links, select_link
from handshape.elan.links import MediaLink
from handshape.errors import HandshapeError
from handshape.media.video import VIDEO_SUFFIXES
from handshape_app.gui.annotator.tiers_dialog import TiersDialog
from handshape_app.gui.common import dialogs
from handshape_app.gui.common.widgets import escape_menu_text

FIND_VIDEO, RELINK_ALL, CREATE = "Find the video…", "Relink them", "Create it"
MAX_REPORTED_PROBLEMS = 4


def _choose_link(parent: QWidget, eaf: Eaf) -> MediaLink | None:
    """Return the link to open, or None if the user cancels. With several signers, it also chooses the signer."""
    link = select_link(eaf, eaf.metadata.tiers.values())
    if link and (len(eaf.links) < 2 or len({tier.participant for tier in eaf.tiers.values()} - {""}) < 2):
        return link
    choices = {escape_menu_text(name): other for name, other in zip(describe_links(eaf), eaf.links, strict=True)}
    names = sorted(choices, key=lambda name: choices[name] != link)
    question = f"{eaf.path.name} links to several videos. Which shows the signer to annotate?"
    return choices.get(dialogs.ask_question(parent, question, *names, dialogs.CANCEL))


def locate_video(parent: QWidget, path: Path) -> Path | None:
    """Return the video of the ELAN file at `path`, asking the user if necessary. None if they cancel."""
    try:
        eaf = Eaf.read(path)
    except HandshapeError as error:
        dialogs.ask_question(parent, f"The file cannot be opened.\n\n{error}", "Close")
        return None
    if (link := _choose_link(parent, eaf)) is None:
        return None
    if video := link.locate(path.parent):
        return video
    video = _ask_for_moved_video(parent, eaf, link)
    if video and link.file_name:
        _offer_directory_relink(parent, path, video)
    return video


def _ask_for_moved_video(parent: QWidget, eaf: Eaf, link: MediaLink) -> Path | None:
    name, replacement = link.file_name, find_replacement_video(eaf, link)
    problem = f"The video of {eaf.path.name}, {name}, has moved." if name else f"{eaf.path.name} links to no video."
    offers = [f"Use {escape_menu_text(replacement.name)}"] if replacement else []
    if (answer := dialogs.ask_question(parent, problem, *offers, FIND_VIDEO, dialogs.CANCEL)) != FIND_VIDEO:
        return replacement if answer in offers else None
    patterns = " ".join(f"*{suffix}" for suffix in sorted(VIDEO_SUFFIXES))
    start_path, filters = str(eaf.path.parent / name), f"Videos ({patterns});;All files (*)"
    selected_path, _ = QFileDialog.getOpenFileName(parent, f"Find {name or 'the video'}", start_path, filters)
    return Path(selected_path) if selected_path else None


def _offer_directory_relink(parent: QWidget, path: Path, video: Path) -> None:
    """Offer to repair the links of the other files beside `path`, whose video was found at `video`."""
    if not any(other.name != path.name for other in path.parent.glob("*.[eE][aA][fF]")):
        return
    question = (
        f"Also relink the other files in {path.parent.name} whose videos are missing, "
        f"to videos of the same name in {video.parent.name}?"
    )
    if dialogs.ask_question(parent, question, RELINK_ALL, "Only this file") == RELINK_ALL:
        result = relink_directory(path.parent, video.parent)
        lines = (
            f"Relinked {dialogs.format_count(len(result.relinked), 'file')}.",
            *result.problems[:MAX_REPORTED_PROBLEMS],
        )
        dialogs.ask_question(parent, "\n".join(lines), "OK")


def _choose_sidecar(parent: QWidget, video: Path) -> Path | None:
    """Return the video's own ELAN file. If another video's file has that name, the user names a new one."""
    path = get_sidecar_eaf_path(video)
    if path.stem == video.stem or path.exists():
        return path
    question = f"{video.stem}.eaf belongs to another video. Annotate {video.name} in a new file, {path.name}?"
    return path if dialogs.ask_question(parent, question, CREATE, dialogs.CANCEL) == CREATE else None


def open_document(parent: QWidget, path: Path | None, video: Path) -> Document | None:
    """Open `path`, or else the video's sidecar file, which may be new. The user resolves ambiguous tiers."""
    if (path := path or _choose_sidecar(parent, video)) is None:
        return None
    try:
        return Document.open(path, video)
    except AmbiguityError:
        eaf = Eaf.read(path)
    initial_mapping = TierMapping(
        make_tier_names(None), find_gloss_tiers(eaf.tiers.values(), eaf.metadata.dominant), eaf.metadata.dominant
    )
    dialog = TiersDialog(parent, eaf, initial_mapping, may_rename=False)
    return Document(eaf, dialog.tier_mapping, video, eaf.data) if dialog.exec() else None
