"""Handshape annotations in ELAN files, without Qt. docs/annotator.md and docs/analysis.md are the manuals.

Editing: `eaf` reads a file, `document` holds its annotations by tier, `edits` plans undoable changes, `suggestions`
proposes annotations from a track, and `eaf_writer` writes back only what changed.

Analysis: `annotation_set` reads the confirmed labels, for `sign_records`, `agreement`, `exports` and training.

Corpora: `corpus_index` searches a directory, and supplies its `lexicon` and `lab_inventory`.
"""
