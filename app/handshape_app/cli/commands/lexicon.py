"""`handshape lexicon`: loads, prints or exports the handshapes of a corpus's glosses."""

import argparse
import sys

from handshape_app.cli.commands.table_options import add_corpus_table_options, get_corpus_directory
from handshape_app.console import print_message


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "handshape lexicon",
        description="Print a corpus's lexicon: its loaded table, and the usual handshapes of its other coded glosses.",
    )
    add_corpus_table_options(parser, "a table of glosses and handshapes, such as an export of ASL-LEX", "OUT.csv")
    return parser


def run(options: argparse.Namespace) -> int:
    from handshape.annotation.corpus_index import CorpusIndex
    from handshape.annotation.csv_output import format_csv
    from handshape.annotation.lexicon_table import FORMAT_VERSION, build_lexicon_rows, import_lexicon, write_lexicon

    directory = get_corpus_directory(options)
    warnings = import_lexicon(options.load, directory, options.encoding) if options.load else []
    corpus = CorpusIndex.open(directory)
    for message in *warnings, *corpus.problems:
        print_message(message)
    if options.output:
        write_lexicon(options.output, corpus.get_lexicon_entries(), options.overwrite)
    else:
        sys.stdout.buffer.write(format_csv(build_lexicon_rows(corpus.get_lexicon_entries()), FORMAT_VERSION).encode())
    return int(bool(corpus.problems))
