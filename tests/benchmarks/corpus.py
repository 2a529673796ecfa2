"""The time to open and search a corpus of 1,000 ELAN files.

    ./dev run python tests/benchmarks/corpus.py

The files are copies of the real ones of eval/russian, each with four handshapes on dependent tiers. Times are CPU
seconds. Opening is also given as a ratio to parsing the same XML with lxml alone.
"""

import shutil
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from eval_data import SHARED_DIRECTORY
from lxml import etree

from handshape import SHAPES
from handshape.annotation import edits
from handshape.annotation.corpus_index import CorpusIndex
from handshape.annotation.document import Document

FILE_COUNT = 1000


def write_corpus(directory):
    originals, labels = [], cycle(SHAPES)
    for source in sorted((SHARED_DIRECTORY / "data/eval/russian").glob("*.eaf")):
        document = Document.open(shutil.copyfile(source, directory / source.name))
        for role in document.tier_mapping.sign_tiers:
            document.apply(edits.set_sign_label(document, document.signs[0], role, next(labels)))
        document.save()
        originals.append(document)
    for index, document in enumerate(islice(cycle(originals), FILE_COUNT - len(originals))):
        shutil.copyfile(document.path, directory / f"copy {index}.eaf")
    return originals[0]


def measure_seconds(function, **arguments):
    start = time.process_time()
    result = function(**arguments)
    return time.process_time() - start, result


def main():
    with TemporaryDirectory() as name:
        document = write_corpus(directory := Path(name))
        parse_seconds, _ = measure_seconds(lambda: all(map(etree.parse, directory.glob("*.eaf"))))
        seconds, corpus = measure_seconds(CorpusIndex.open, directory=directory)
        assert (sum(file.coded_count for file in corpus.files), corpus.problems) == (FILE_COUNT, [])
        print(f"open {len(corpus.files)} files: {seconds:.2f} s, {seconds / parse_seconds:.1f} times lxml alone")
        for criteria in {"gloss": document.signs[0].gloss}, {"handshape": "V"}, {"feature": "im"}:
            seconds, hits = measure_seconds(corpus.search, **criteria)
            print(f"search {criteria}: {seconds:.4f} s, {len(hits)} hits")
        print(f"lexicon after an edit: {measure_seconds(corpus.get_lexicon, document=document)[0]:.4f} s")


if __name__ == "__main__":
    main()
