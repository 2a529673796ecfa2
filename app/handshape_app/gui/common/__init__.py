"""Background tasks, theme, widgets, dialogs, preferences and application state."""
