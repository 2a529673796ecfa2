"""Settings, models and profiles: the inputs that determine a track."""
