"""Escapes text that a spreadsheet would evaluate as a formula."""

FORMULA_PREFIXES = ("=", "+", "-", "@")


def escape_csv_cell(text: str) -> str:
    """Return a user's `text` in a form that no spreadsheet evaluates as a formula."""
    return f"'{text}" if text.lstrip().startswith(FORMULA_PREFIXES) else text
