"""The files that Galerne reads and writes, other than Creole ones."""
