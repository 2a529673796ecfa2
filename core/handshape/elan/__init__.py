"""ELAN's EAF format, for any tier: `file.EafFile` parses a file, and `editor.EafEditor` edits a copy of its XML."""
