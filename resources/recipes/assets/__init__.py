"""Renders the icons and the demo clip."""
