"""`handshape inventory`: loads, prints or exports a lab's own handshape names."""

import argparse
import sys

from handshape_app.cli.commands.table_options import add_corpus_table_options, get_corpus_directory


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "handshape inventory",
        description="Print a corpus's own handshape names, and the shipped shapes that they mean.",
    )
    add_corpus_table_options(parser, "a .ecv file, or a table with the columns name and shapes", "OUT.csv|.ecv")
    return parser


def run(options: argparse.Namespace) -> int:
    from handshape.annotation.csv_output import format_csv
    from handshape.annotation.lab_inventory import FORMAT_VERSION, LabInventory

    directory = get_corpus_directory(options)
    inventory = LabInventory.load(directory)
    if options.load:
        inventory = inventory.merge(LabInventory.read(options.load, options.encoding))
        inventory.save(directory)
    if options.output:
        inventory.write(options.output, options.overwrite)
    else:
        sys.stdout.buffer.write(format_csv(inventory.to_rows(), FORMAT_VERSION).encode())
    return 0
