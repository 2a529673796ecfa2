"""The corpus view: a dock with a directory's files, a search, and the disagreements of two codings."""
