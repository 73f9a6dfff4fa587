"""EOLE's Creole format: dictionaries to a schema and back, and value files."""
