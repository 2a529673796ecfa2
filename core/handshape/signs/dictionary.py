"""Sign dictionaries: lookup, the shipped ASL dictionary, and the user's own."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
from platformdirs import user_data_path

from handshape.config.models import Models, load_default_models
from handshape.config.settings import Settings
from handshape.errors import HandshapeError
from handshape.signs.dictionary_format import is_dictionary_file, read_entries, write_entries
from handshape.signs.entries import SignEntry, reembed_entry
from handshape.signs.matching import MATCHING_PARAMETERS, TemplateMatcher
from handshape.signs.model import GlossMatch
from handshape.signs.templates import SignTemplate
from handshape.storage.files import check_output, lock_file, make_directory

SUFFIX = ".signs"
SHIPPED_DICTIONARY_NAME = f"asl{SUFFIX}"  # in the directory of the models
MATCH_COUNT = 10
EXTRA_UNKNOWN_COUNT = 30
"""A sign is unknown with the prior odds of as many glosses as the dictionary has, plus this number."""


@dataclass(frozen=True, eq=False)
class SignDictionary:
    """An immutable set of entries, safe to share between threads. A gloss may have several.

    `embedder_digest` identifies the embedder of the descriptors, if that is not the shipped one.
    """

    entries: tuple[SignEntry, ...] = ()
    embedder_digest: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "entries", tuple(self.entries))

    def __len__(self) -> int:
        return len(self.entries)

    @cached_property
    def glosses(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(entry.gloss for entry in self.entries))

    @cached_property
    def _gloss_indices(self) -> np.ndarray:
        indices = {gloss: index for index, gloss in enumerate(self.glosses)}
        return np.array([indices[entry.gloss] for entry in self.entries])

    @cached_property
    def _distance_offsets(self) -> np.ndarray:
        return np.array([entry.distance_offset for entry in self.entries])

    @cached_property
    def _matcher(self) -> TemplateMatcher:
        return TemplateMatcher([entry.template for entry in self.entries])

    def _get_embedder_digest(self) -> str:
        return self.embedder_digest or load_default_models().embedder.digest

    def check_settings(self, settings: Settings) -> None:
        """Raise `HandshapeError` if tracks made with `settings` cannot be compared with the entries."""
        if self.entries and self._get_embedder_digest() != settings.models.embedder.digest:
            raise HandshapeError("the sign dictionary was loaded for another embedder; load it with these settings")

    def with_entries(self, entries: Iterable[SignEntry]) -> "SignDictionary":
        return replace(self, entries=tuple({entry.id: entry for entry in (*self.entries, *entries)}.values()))

    def without_entries(self, ids: Iterable[str]) -> "SignDictionary":
        removed_ids = set(ids)
        return replace(self, entries=tuple(entry for entry in self.entries if entry.id not in removed_ids))

    def look_up(self, template: SignTemplate, count: int = MATCH_COUNT) -> tuple[GlossMatch, ...]:
        """Return the `count` nearest glosses, best first. Confidences leave room for a sign that has no entry."""
        if not self.entries:
            return ()
        distances = self._matcher.compute_distances(template) + self._distance_offsets
        order = np.argsort(distances, kind="stable")
        nearest = order[np.sort(np.unique(self._gloss_indices[order], return_index=True)[1])]  # one for each gloss
        unknown_logit = np.log(len(nearest) + EXTRA_UNKNOWN_COUNT) - MATCHING_PARAMETERS.neutral_distance
        logits = np.append(-distances[nearest], unknown_logit)
        probabilities = np.exp(logits - np.logaddexp.reduce(logits))
        return tuple(
            GlossMatch(self.entries[index].gloss, float(probabilities[rank]), float(distances[index]))
            for rank, index in enumerate(nearest[:count].tolist())
        )

    @classmethod
    def load(
        cls, path: str | PathLike[str], settings: Settings | None = None, *, allow_empty: bool = False
    ) -> "SignDictionary":
        """Read a dictionary. Descriptors of another embedder than that of `settings` are recomputed from the crops."""
        settings = settings or Settings()
        entries, digest = read_entries(Path(path))
        if not (entries or allow_empty):
            raise HandshapeError(f"{path}: the sign dictionary is empty")
        if digest != settings.models.embedder.digest:
            if not all(entry.crops for entry in entries):
                raise HandshapeError(
                    f"{path}: was built with another embedder ({digest}), and has no crops from which to recompute "
                    "its descriptors; build it again from its clips"
                )
            entries = [reembed_entry(entry, settings) for entry in entries]
        elif entries and entries[0].template.descriptors.shape[-1] != settings.models.dictionary.descriptors.shape[1]:
            raise HandshapeError(f"{path}: is a damaged sign dictionary: its descriptors have the wrong size")
        return cls(tuple(entries), settings.models.embedder.digest)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the dictionary. An existing file that is not a sign dictionary is replaced only with `overwrite`."""
        with lock_file(path := Path(path)):
            check_output(path, is_dictionary_file, overwrite)
            write_entries(path, self.entries, self._get_embedder_digest())


def get_user_dictionary_path() -> Path:
    """Return the path of the signs that the user recorded."""
    return user_data_path("handshape", appauthor=False) / f"recorded{SUFFIX}"


@lru_cache(maxsize=1)
def _load_models_dictionary(models: Models) -> SignDictionary:
    return SignDictionary.load(models.directory / SHIPPED_DICTIONARY_NAME, Settings(models=models), allow_empty=True)


def load_shipped_dictionary(settings: Settings | None = None) -> SignDictionary:
    """Return the dictionary of ASL glosses that comes with the models of `settings`."""
    return _load_models_dictionary(settings.models if settings else load_default_models())


def load_default_dictionary(settings: Settings | None = None) -> SignDictionary:
    """Return the shipped dictionary, together with the signs that the user recorded."""
    shipped, path = load_shipped_dictionary(settings), get_user_dictionary_path()
    if not path.exists():
        return shipped
    return shipped.with_entries(SignDictionary.load(path, settings, allow_empty=True).entries)


def update_dictionary_file(
    path: Path, settings: Settings, added: Iterable[SignEntry] = (), removed_ids: Iterable[str] = ()
) -> SignDictionary:
    """Change a dictionary file under its lock, creating it if necessary, and return its new content."""
    make_directory(path.parent)
    with lock_file(path):
        empty = SignDictionary((), settings.models.embedder.digest)
        stored = SignDictionary.load(path, settings, allow_empty=True) if path.exists() else empty
        updated = stored.without_entries(removed_ids).with_entries(added)
        updated.save(path)
    return updated
