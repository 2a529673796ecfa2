"""`handshape shapes`: lists the inventory."""

import argparse
import csv
import sys

from handshape.inventory import SHAPE_SETS, SHAPES, Handshape

LISTING_FORMAT = "{:15}{:5}{:9}{:13}{:8}{:8}{}"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "handshape shapes", description="List the shipped handshapes, with their features in ASL-LEX 2.0."
    )
    parser.add_argument("--csv", action="store_true", help="as CSV, adding aliases, HamNoSys, SignWriting and icons")
    return parser


def _to_csv_row(shape: Handshape) -> dict[str, object]:
    return {
        "name": shape.name,
        "aliases": ";".join(shape.aliases),
        "asl": shape.name in SHAPE_SETS["asl"],
        "hamnosys": shape.hamnosys,
        "signwriting": shape.signwriting,
        "description": shape.description,
        "icon": shape.icon_path,
        "asl_lex": ";".join(shape.asl_lex),
        "sign_count": shape.sign_count,
        "selected_fingers": shape.selected_fingers,
        "flexion": shape.flexion,
        "spread": "" if shape.spread is None else int(shape.spread),
        "thumb_position": shape.thumb_position,
        "thumb_contact": "" if shape.thumb_contact is None else int(shape.thumb_contact),
    }


def run(options: argparse.Namespace) -> int:
    rows = [_to_csv_row(shape) for shape in SHAPES.values()]
    if options.csv:
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return 0
    print(LISTING_FORMAT.format("name", "set", "fingers", "flexion", "spread", "thumb", "description"))
    for row in rows:
        features = (str(row[column]) for column in ("selected_fingers", "flexion", "spread", "thumb_position"))
        print(LISTING_FORMAT.format(row["name"], "asl" if row["asl"] else "", *features, row["description"]))
    return 0
