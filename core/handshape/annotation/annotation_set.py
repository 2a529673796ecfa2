"""The confirmed labels of any ELAN file, with its videos."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from handshape.annotation.codings import CodedAnnotation, SignerCodings, read_signers
from handshape.annotation.eaf import Eaf
from handshape.annotation.model import FEATURE_FIELDS, SIGN_FIELDS, Field, TierRole, make_sign_annotation
from handshape.annotation.selection import NO_SELECTION, PARTICIPANT_HINT, AmbiguityError, Selection
from handshape.annotation.tier_roles import get_coder
from handshape.annotation.videos import VIDEO_HINT, describe_links, migrate_timeline, select_link, store_link
from handshape.elan.time_map import FrameTimeMap
from handshape.elan.xml_tree import EafError
from handshape.media import Media, open_media


class LinkedVideo(NamedTuple):
    """A link's file `name`, its `path` if the file is found, and its TIME_ORIGIN."""

    name: str
    path: Path | None
    origin_ms: int


@dataclass(frozen=True)
class AnnotationSet:
    """A file's `signers` and all its `videos`. `coder` is that of signs without labels.

    `tier_videos` has the video of each coded tier, or None while that is ambiguous; the key "" has the file's only
    video. `video_choices` are the values that `Selection.video` can take.
    """

    path: Path
    videos: list[LinkedVideo]
    video_choices: list[str]
    tier_videos: dict[str, LinkedVideo | None]
    signers: list[SignerCodings]
    coder: str

    @cached_property
    def annotations(self) -> list[CodedAnnotation]:
        """The confirmed handshapes, in time order."""
        codings = (coding for signer in self.signers for coding in signer.codings)
        confirmed = (coding for coding in codings if not coding.is_suggestion and coding.field not in FEATURE_FIELDS)
        return sorted(confirmed, key=lambda coding: (coding.start, coding.side, coding.field is Field.END, coding.tier))

    def rename_coders(self, new_names: dict[str, str]) -> "AnnotationSet":
        """Return a copy with only the coders in `new_names`, under their new names."""

        def rename(codings: list[CodedAnnotation]) -> list[CodedAnnotation]:
            return [coding._replace(coder=new_names[coding.coder]) for coding in codings if coding.coder in new_names]

        signers = [signer._replace(codings=rename(signer.codings)) for signer in self.signers]
        return replace(self, signers=signers, coder=new_names.get(self.coder) or min(new_names.values(), default=""))

    def open_video(self, selection: Selection = NO_SELECTION) -> tuple[Media, FrameTimeMap]:
        """Open the video of the labels, which must be one signer's, and store `selection.video` in the file."""
        participants = {coding.participant for coding in self.annotations} or {s.participant for s in self.signers}
        if len(participants := participants - {""}) > 1:
            problem = "has annotations of several participants"
            raise AmbiguityError(self.path, problem, sorted(participants), PARTICIPANT_HINT)
        tier_names = {coding.tier for coding in self.annotations} or self.tier_videos.keys() - {""}
        videos = {self.tier_videos[name] for name in tier_names or [""]}
        if len(videos) > 1 or (video := videos.pop()) is None:
            raise AmbiguityError(self.path, "links to several videos", self.video_choices, VIDEO_HINT)
        if video.path is None:
            problem = f"its video, {video.name}, cannot be found" if video.name else "links to no video"
            raise EafError(f"{self.path}: {problem}")
        media = open_media(video.path)
        if selection.video and tier_names:
            store_link(self.path, tier_names, selection.video)
        return media, FrameTimeMap.from_media(media, video.origin_ms)


def read_annotation_set(eaf: Eaf, selection: Selection = NO_SELECTION, allow_uncoded: bool = False) -> AnnotationSet:
    """Return the labels of the selected participant and coder, or else of all.

    A file without a handshape tier is an error, unless `allow_uncoded`.
    """
    directory = eaf.path.parent
    eaf = migrate_timeline(eaf, eaf.links[0].locate(directory) if eaf.links else None)
    signers = read_signers(eaf, selection)
    tier_names = [name for signer in signers for name in signer.tiers]
    if not (tier_names or allow_uncoded):
        raise EafError(
            f"{eaf.path}: has no handshape tier: no tier or tier type has “handshape” in its name; "
            "name one with --left-tier or --right-tier"
        )
    videos = {link: LinkedVideo(link.get_name(directory), link.locate(directory), link.origin_ms) for link in eaf.links}
    links = {name: select_link(eaf, [name], selection.video) for name in ("", *tier_names)}
    tier_videos = {name: videos.get(link, LinkedVideo("", None, 0)) if link else None for name, link in links.items()}
    coder = get_coder(None, eaf.metadata, eaf.path)
    return AnnotationSet(eaf.path, list(videos.values()), describe_links(eaf), tier_videos, signers, coder)


def get_nominal_interval(coding: CodedAnnotation) -> tuple[int, int]:
    """Return the interval that a label describes: for a sign's START or END, that half of the gloss."""
    if coding.sign is None or coding.field not in SIGN_FIELDS:
        return coding.start, coding.end
    return make_sign_annotation(coding.sign, TierRole(coding.side, coding.field)).extent[1:]
