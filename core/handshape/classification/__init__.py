"""Handshape classification: ESRC on a dictionary of prototypes, class probabilities and temporal smoothing."""
