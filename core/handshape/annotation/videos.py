"""Which linked video shows a tier's signer, and how a file's times map to that video."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from handshape.annotation.eaf import Eaf
from handshape.annotation.metadata import VideoRecord
from handshape.annotation.model import AnnotationStatus
from handshape.annotation.selection import AmbiguityError
from handshape.elan.links import MediaLink, write_link
from handshape.elan.xml_tree import EafError, get_property, get_section, normalize_text, parse_xml, serialize_xml
from handshape.errors import MediaError, WriteError
from handshape.media import open_media
from handshape.storage.digests import compute_video_digest
from handshape.storage.files import lock_file, write_bytes

VIDEO_HINT = "choose the signer's own with --video"


def describe_links(eaf: Eaf) -> list[str]:
    """Return, for each link, a text that `find_named_link` accepts: its name, or its path if names repeat."""
    names = [link.get_name(eaf.path.parent) for link in eaf.links]
    return [
        name if names.count(name) == 1 else str(link.locate(eaf.path.parent) or link.url)
        for name, link in zip(names, eaf.links, strict=True)
    ]


def find_named_link(eaf: Eaf, text: str) -> MediaLink:
    """Return the link that `text`, a file name or a path, means."""
    links = [link for link in eaf.links if normalize_text(text) in (link.url, *map(normalize_text, link.file_names))]
    for path in Path(text), eaf.path.parent / text:
        if len(links) != 1 and os.path.isfile(path) and (link := eaf.find_link(path)):
            links = [link]
    if len(links) != 1:
        raise AmbiguityError(eaf.path, f"--video {text!r} is not one of its videos", describe_links(eaf), VIDEO_HINT)
    return links[0]


def find_stored_link(eaf: Eaf, tier_names: Iterable[str]) -> MediaLink | None:
    """Return the one link that is stored for these tiers, or else for other tiers of their participant."""
    names = set(tier_names)
    if not names & eaf.metadata.videos.keys():
        participants = {eaf.tiers[name].participant for name in names if name in eaf.tiers} - {""}
        names = {tier.name for tier in eaf.tiers.values() if tier.participant in participants}
    links = set()
    for record in filter(None, map(eaf.metadata.videos.get, names)):
        named = [link for link in eaf.links if record.name in map(normalize_text, link.file_names)]
        links.add(min(named, key=lambda link: link.descriptor_index != record.descriptor_index, default=None))
    return links.pop() if len(links) == 1 else None


def select_link(eaf: Eaf, tier_names: Iterable[str], video: str | None = None) -> MediaLink | None:
    """Return the link to the tiers' video, or None while that is ambiguous. Without any, an empty link."""
    if video and eaf.links:
        return find_named_link(eaf, video)
    return find_stored_link(eaf, tier_names) if len(eaf.links) > 1 else next(iter(eaf.links), MediaLink(""))


def find_stored_participant(eaf: Eaf, link: MediaLink) -> str | None:
    """Return the one participant for whom `link` is stored."""
    names = eaf.metadata.videos.keys() & eaf.tiers.keys()
    participants = {eaf.tiers[name].participant for name in names if find_stored_link(eaf, [name]) == link}
    return (participants.pop() or None) if len(participants) == 1 else None


def make_video_record(name: str, index: int | None, video: Path | None) -> VideoRecord:
    return VideoRecord(
        normalize_text(name), index or 0, compute_video_digest(video) if video and video.is_file() else ""
    )


def store_link(path: Path, tier_names: Iterable[str], video: str) -> None:
    """Record in the file that `video` shows these tiers' signer. A read-only file is left unchanged."""
    try:
        with lock_file(path):
            eaf, names = Eaf.read(path), list(tier_names)
            if len(eaf.links) < 2 or (link := find_named_link(eaf, video)) == find_stored_link(eaf, names):
                return
            record = make_video_record(link.get_name(path.parent), link.descriptor_index, link.locate(path.parent))
            root = parse_xml(eaf.data, path)
            replace(eaf.metadata, videos=eaf.metadata.videos | dict.fromkeys(names, record)).write(root)
            write_bytes(path, serialize_xml(root))
    except WriteError:
        return


def check_same_video(eaf: Eaf, video: Path) -> None:
    """Raise `EafError` if the file annotates another video, even one of the same name."""
    if not any(link.file_name for link in eaf.links):
        return
    directory = eaf.path.parent
    if link := eaf.find_link(video):
        # A broken link matches by name alone, so the stored digest decides.
        digests = {
            record.digest for record in eaf.metadata.videos.values() if record.descriptor_index == link.descriptor_index
        } - {""}
        if link.locate(directory) or not digests or compute_video_digest(video) in digests:
            return
    linked = ", ".join(str(link.locate(directory) or f"a missing {link.file_name}") for link in eaf.links)
    raise EafError(f"{eaf.path}: annotates {linked}, not {video}; open it in the window to link another video")


def migrate_timeline(eaf: Eaf, video: Path | None) -> Eaf:
    """Return the file with a TIME_ORIGIN that puts the annotations of metadata version 1 on the container's timeline.

    That version counted from the first frame. Only files that hold nothing but our tiers, and that ELAN never saved
    (it adds a URN), are known to count so throughout. Other files are returned unchanged.
    """
    if eaf.metadata.version != 1 or video is None or len(eaf.links) != 1:
        return eaf
    segments = (item for name, side in eaf.metadata.tier_sides.items() for item in eaf.iter_stored_segments(name, side))
    has_only_our_tiers = all(tier.linguistic_type.startswith("handshape") for tier in eaf.tiers.values())
    if not has_only_our_tiers or all(segment.status is AnnotationStatus.SUGGESTED for segment in segments):
        return eaf
    root, link = parse_xml(eaf.data, eaf.path), eaf.links[0]
    try:
        if get_property(root, "URN") or not (offset_ms := round(open_media(video).start_offset * 1000)):
            return eaf
    except MediaError:
        return eaf  # reported by whatever reads the video
    descriptor = get_section(root, "HEADER").findall("MEDIA_DESCRIPTOR")[link.descriptor_index or 0]
    descriptor.set("TIME_ORIGIN", str(link.origin_ms + offset_ms))
    if (video := link.locate(eaf.path.parent)) and link.is_escaped(eaf.path.parent):
        write_link(root, link.descriptor_index, video, eaf.path.parent)
    eaf.metadata.write(root)
    return Eaf(serialize_xml(root), eaf.path)
