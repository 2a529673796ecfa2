"""Options shared by the commands that read a corpus's lexicon or inventory table."""

import argparse
import os
from pathlib import Path

from handshape.errors import HandshapeError
from handshape_app.cli.options import add_overwrite_option


def add_encoding_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", metavar="NAME", help="of a table that is not UTF-8 or UTF-16, such as cp1251")


def add_corpus_table_options(parser: argparse.ArgumentParser, table_help: str, output_metavar: str) -> None:
    parser.add_argument("corpus", type=Path, metavar="CORPUS", help="a directory of .eaf files")
    parser.add_argument("--load", type=Path, metavar="TABLE", help=f"first add {table_help}")
    add_encoding_option(parser)
    parser.add_argument("-o", "--output", type=Path, metavar=output_metavar, help="save it, instead of printing it")
    add_overwrite_option(parser)


def get_corpus_directory(options: argparse.Namespace) -> Path:
    if not os.path.isdir(options.corpus):
        raise HandshapeError(f"{options.corpus}: is not a directory")
    return options.corpus
