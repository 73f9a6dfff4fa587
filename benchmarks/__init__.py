"""Measures Galerne beside its peers: `python -m benchmarks --help`."""
