"""Scene builders, GUI drivers and reference implementations that tests share."""
