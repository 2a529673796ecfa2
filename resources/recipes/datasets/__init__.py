"""Loaders, augmentation, and one dataset for each network."""
