"""Documents derived from another: on other tiers, or without its labels for a second coder."""

from dataclasses import replace
from pathlib import Path

from handshape.annotation.document import Document
from handshape.annotation.eaf import Eaf
from handshape.annotation.metadata import EafMetadata, get_suggestion_tier_name
from handshape.annotation.model import AnnotationStatus, Change, EditError
from handshape.annotation.tier_mapping import TierMapping, validate_tier_mapping
from handshape.annotation.tier_roles import SECOND_CODING, find_coded_tiers
from handshape.annotation.videos import find_stored_link
from handshape.elan.references import ReferenceWriter
from handshape.elan.vocabulary import read_tier_vocabulary
from handshape.elan.xml_tree import Element, normalize_text, serialize_xml
from handshape.geometry import Side


def _parse_document(root: Element, path: Path, mapping: TierMapping, video: Path | None) -> Document:
    return Document(Eaf(serialize_xml(root), path), mapping, video, None)


def _rename_tiers(root: Element, new_names: dict[str, str], path: Path) -> None:
    new_names |= {get_suggestion_tier_name(old): get_suggestion_tier_name(new) for old, new in new_names.items()}
    for tier in root.iterchildren("TIER"):
        for attribute in "TIER_ID", "PARENT_REF":
            if (old := tier.get(attribute)) in new_names:
                tier.set(attribute, new_names[old])
    EafMetadata.read(root, path).rename_tiers(new_names).write(root)


def remap_tiers(document: Document, mapping: TierMapping, rename: bool) -> Document:
    """Return the same file, edited through `mapping`. With `rename`, the current segment tiers take its names."""
    validate_tier_mapping(mapping, document.eaf.tiers)
    root = document.build_xml(include_suggestions=False)  # they may be about to become the other hand's
    if rename and not (document.is_by_sign or mapping.sign_tiers):
        new_names = {document.tier_mapping.tiers[side]: mapping.tiers[side] for side in Side}
        for old, new in new_names.items():
            if new in document.eaf.tiers and new not in new_names:
                raise EditError(f"The tier “{old}” cannot be renamed: there is already a tier “{new}”.")
        _rename_tiers(root, new_names, document.path)
    remapped = _parse_document(root, document.path, mapping, document.video)
    for role, name in mapping.sign_tiers.items():
        if name in remapped.eaf.tiers and remapped.eaf.tiers[name].parent != mapping.gloss_tiers[role.side]:
            raise EditError(f"The tier “{name}” depends on another gloss tier. Rename or delete it in ELAN first.")
    stored_link = find_stored_link(remapped.eaf, mapping.tier_names)
    if stored_link and stored_link != remapped.link and document.video:
        raise EditError(f"Those tiers describe {stored_link.file_name}. Open the file again, and choose that video.")
    # The open video need not show the signer of other tiers.
    remapped.records_video = stored_link is not None or len(remapped.eaf.links) < 2
    # Parsing again puts the mapping into the document's own bytes, so that an unedited save stores it.
    result = _parse_document(remapped.build_xml(), document.path, mapping, document.video)
    result.saved_bytes, result.records_video = document.saved_bytes, remapped.records_video
    return result


def _make_coder_name(first: Document, path: Path) -> str:
    """Return what the copy's name adds to the first's or the video's, which is the same throughout a corpus."""
    stems = sorted((known.stem for known in (first.path, first.video) if known), key=len, reverse=True)
    prefix = next((stem for stem in stems if path.stem.startswith(stem)), "")
    name = normalize_text(path.stem.removeprefix(prefix).strip(" -_.")) or SECOND_CODING
    return f"{name} 2" if name == first.coder else name


def create_second_coding(document: Document, path: Path, keep_times: bool) -> Document:
    """Return an unsaved blind copy without handshape or feature labels. `keep_times` keeps empty segments."""
    if path.resolve() == document.path.resolve():
        raise EditError("A second coding needs a file of its own.")
    copy = _parse_document(document.build_xml(path.parent), path, document.tier_mapping, document.video)
    annotations = tuple(copy.annotations.values())
    segments = [item for item in annotations if item.status is AnnotationStatus.CONFIRMED and item.sign is None]
    kept = (replace(segment, label="") for segment in segments if keep_times or copy.validate_edit(segment, None))
    copy.apply(Change(annotations, tuple(kept)))
    copy.blind = True
    root = copy.build_xml()
    # Labels on other coded tiers would be displayed as context, and would be compared with themselves.
    coded_tiers, references = set(find_coded_tiers(copy.eaf.tiers.values(), copy.eaf.metadata)), ReferenceWriter(root)
    for tier in root.iterchildren("TIER"):
        if (name := tier.get("TIER_ID", "")) in coded_tiers:
            tier.attrib.pop("ANNOTATOR", "")
            vocabulary = read_tier_vocabulary(root, name, document.path.parent)
            for value in tier.findall("ANNOTATION/*/ANNOTATION_VALUE"):
                value.text = None
                references.set_entry(next(value.iterancestors()), None, vocabulary)
    replace(EafMetadata.read(root, path), coder=_make_coder_name(document, path)).write(root)
    result = _parse_document(root, path, copy.tier_mapping, document.video)
    result.saved_bytes = path.read_bytes() if path.exists() else None
    return result
