"""SQL storage, on SQLite or PostgreSQL. Each owner has its own `tables.py` and `migrations/`."""
