"""Galerne, a configuration server for fleets of machines."""
