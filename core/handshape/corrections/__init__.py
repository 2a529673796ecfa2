"""Pin propagation, revisions and the track cache."""
