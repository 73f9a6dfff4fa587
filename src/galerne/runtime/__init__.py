"""Settings, wiring and the life of a server process."""
