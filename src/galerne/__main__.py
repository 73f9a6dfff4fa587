"""`python -m galerne`."""

from galerne.cli.main import main

main()
