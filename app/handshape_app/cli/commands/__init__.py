"""A module for each command, with `build_parser()` and `run(options)`. Slow imports are deferred to `run`."""

COMMANDS = {
    "track": "track videos, photos or a camera into tables or ELAN files",
    "signs": "segment, describe and look up the signs in videos",
    "dictionary": "build a sign dictionary from clips or glossed ELAN files",
    "search": "find signs in a corpus by example, gloss, handshape or location",
    "shapes": "list the handshapes",
    "teach": "add examples or a signer adaptation to a profile",
    "train": "build a profile from a lab's own labelled footage",
    "agree": "compare two codings of a video or a corpus",
    "export": "export the handshapes that were decided in ELAN files",
    "lexicon": "load or export the usual handshapes of a corpus's glosses",
    "inventory": "load or export a lab's own handshape names",
}
