"""Trains the silhouette network."""
