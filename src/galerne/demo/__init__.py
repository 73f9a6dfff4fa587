"""A made-up fleet to explore: 7 models, 40 sites and 200 servers."""

from pathlib import Path

FLEET = Path(__file__).with_name("fleet.yaml")
