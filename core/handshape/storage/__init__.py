"""Atomic writes, file locks and versioned array archives."""
