"""Writes detected signs to an ELAN file, as a gloss tier of the model's with suggested handshapes under it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from handshape.annotation.document import Document
from handshape.annotation.eaf import Eaf
from handshape.annotation.metadata import SUGGESTION_ANNOTATOR, format_guesses, parse_suggestion
from handshape.annotation.selection import NO_SELECTION, Selection
from handshape.annotation.suggestions import check_suggestion_target, save_suggestions
from handshape.annotation.tier_mapping import with_sign_tiers
from handshape.classification.scores import LabelScore
from handshape.elan.editor import EafEditor
from handshape.elan.time_map import FrameTimeMap
from handshape.elan.xml_tree import make_unique_name, serialize_xml
from handshape.geometry import Side
from handshape.inventory import FORBIDDEN_CHARACTERS
from handshape.media import Media
from handshape.results.track import Track
from handshape.signs.model import Sign
from handshape.storage.files import lock_file

SIGN_TIER_NAME, SIGN_TIER_TYPE = "Gloss (suggested)", "sign suggestion"


def _format_sign(sign: Sign) -> str:
    guesses = [LabelScore(FORBIDDEN_CHARACTERS.sub(" ", sign.gloss), sign.gloss_confidence or 0)] if sign.gloss else []
    return format_guesses(guesses)


def _add_signs(document: Document, texts: dict[tuple[int, int], str]) -> Document:
    """Return the document with signs that have these intervals and `texts`.

    Once the model's tier has signs, annotations depend on them, so only the guesses that are still the model's change.
    """
    mapping, eaf, editor = document.tier_mapping, document.eaf, EafEditor(document.eaf)
    if document.signs:
        for tier in filter(None, map(eaf.tiers.get, set(mapping.gloss_tiers.values()))):
            for entry in tier.entries if tier.annotator == SUGGESTION_ANNOTATOR else ():
                if entry[:2] in texts and not parse_suggestion(entry.text)[1]:
                    editor.set_text(entry.id, texts[entry[:2]])
    else:
        name = make_unique_name(f"{SIGN_TIER_NAME} {mapping.participant}".strip(), eaf.tiers)
        editor.add_tier(name, SIGN_TIER_TYPE, participant=mapping.participant, annotator=SUGGESTION_ANNOTATOR)
        for interval, text in texts.items():
            editor.put_aligned_annotation(annotation_id := editor.allocate_id(), name, *interval)
            editor.set_text(annotation_id, text)
        mapping = replace(mapping, gloss_tiers=dict.fromkeys(Side, name))
    updated = Eaf(serialize_xml(editor.finish()), eaf.path)
    if updated.tiers == eaf.tiers:
        return document
    if not (document.signs or document.get_manual_annotations()):
        mapping = with_sign_tiers(mapping, updated.tiers, updated.metadata)
    return Document(updated, mapping, document.video, document.saved_bytes)


def write_sign_suggestions(
    track: Track, media: Media, signs: Sequence[Sign], path: Path, selection: Selection = NO_SELECTION
) -> int:
    """Write `signs` and their handshapes to a new or existing ELAN file, and return its number of signs.

    A file that has glosses keeps them, and gets only the handshapes.
    """
    with lock_file(path):
        document = check_suggestion_target(path, track.path, selection)
        time_map, texts, previous_end = FrameTimeMap.from_media(media, document.link.origin_ms), {}, 0
        for sign in signs:
            start, end = (
                max(time_map.frame_to_ms(sign.frames.start), previous_end),
                time_map.frame_to_ms(sign.frames.stop),
            )
            if start < end:
                texts[start, end], previous_end = _format_sign(sign), end
        document = _add_signs(document, texts) if texts else document
        save_suggestions(document, track, media)
    return len(document.signs)
