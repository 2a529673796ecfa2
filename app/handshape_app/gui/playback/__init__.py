"""The player, the video view and the timeline."""
