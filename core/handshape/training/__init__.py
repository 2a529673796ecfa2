"""Labelled clips, example extraction, signer adaptation and cross-validation."""
