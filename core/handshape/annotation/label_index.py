"""The labels that a handshape tier offers, and the shapes that they mean."""

from collections.abc import Iterable

from handshape.annotation.lab_inventory import LabInventory
from handshape.elan.vocabulary import Vocabulary, VocabularyEntry
from handshape.inventory import SHAPES, Handshape, get_canonical_label

DEFAULT_VOCABULARY = Vocabulary("handshape inventory")
EMPTY_INVENTORY = LabInventory()
MIN_DESCRIPTION_QUERY_LENGTH = 3


def get_default_entries(inventory: LabInventory) -> list[VocabularyEntry]:
    """Return the entries of a new vocabulary: the lab's names, and the shipped shapes that they do not cover."""
    index = LabelIndex(DEFAULT_VOCABULARY, (), inventory)
    return [VocabularyEntry(None, label, index.find_description(label)) for label in index.labels]


class LabelIndex:
    """`labels` are the lab's names, the vocabulary's entries and the labels in use.

    A corpus's own vocabulary `is_closed`. Otherwise `labels` also cover every shipped shape.
    """

    def __init__(
        self, vocabulary: Vocabulary, used_labels: Iterable[str], inventory: LabInventory = EMPTY_INVENTORY
    ) -> None:
        self.is_closed = vocabulary.name != DEFAULT_VOCABULARY.name
        self.inventory, self._entries = inventory, vocabulary.entries
        labels = [label for label in vocabulary.entries if self.is_closed or label not in inventory.name_counts]
        labels = list(dict.fromkeys([*labels, *sorted(filter(None, used_labels))]))
        if not self.is_closed:
            covered = {*map(get_canonical_label, labels), *inventory.name_counts}
            positions = {name: index for index, name in enumerate(SHAPES)}
            labels += [name for name in SHAPES if name not in covered]
            labels.sort(key=lambda label: positions.get(get_canonical_label(label), -1))
        self.labels = list(dict.fromkeys([*(entry.name for entry in inventory.entries), *labels]))

    def get_shape(self, label: str) -> Handshape | None:
        """Return the first shipped shape that `label` means."""
        return SHAPES.get(self.inventory.get_shapes(label)[0])

    def _get_search_names(self, label: str) -> list[str]:
        """Return the label, and then the names and aliases of its shapes, in lower case."""
        shapes = filter(None, map(SHAPES.get, self.inventory.get_shapes(label)))
        return [
            name.casefold() for name in (label, *(name for shape in shapes for name in (shape.name, *shape.aliases)))
        ]

    def find_description(self, label: str) -> str:
        sources = self.inventory.find_entry(label), self._entries.get(label), self.get_shape(label)
        return next((source.description for source in sources if source and source.description), "")

    def get_description(self, label: str) -> str:
        """Return the label followed by its description, if it has one."""
        return f"{label}: {description}" if (description := self.find_description(label)) else label

    def has_label(self, text: str) -> bool:
        """Return whether a new label with this text would duplicate one."""
        return text in self.labels or (not self.is_closed and get_canonical_label(text) in SHAPES)

    def search(self, text: str) -> list[str]:
        """Return the labels that match `text`: exactly, by alias, by prefix, by substring, and by description."""
        query = text.casefold()

        def test_criteria(label: str) -> list[bool]:
            names = self._get_search_names(label)
            return [
                label == text,
                names[0] == query,
                query in names,
                names[0].startswith(query),
                any(name.startswith(query) for name in names),
                any(query in name for name in names),
                len(query) >= MIN_DESCRIPTION_QUERY_LENGTH and query in self.get_description(label).casefold(),
            ]

        ranks = {label: results.index(True) for label in self.labels if any(results := test_criteria(label))}
        return sorted(ranks, key=ranks.__getitem__) if text else list(self.labels)
