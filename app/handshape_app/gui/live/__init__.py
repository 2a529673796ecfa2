"""The live page. `pipeline` reads and tracks a source on background threads, and the widgets display its results."""
