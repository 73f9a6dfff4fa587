"""The `galerne` command. Apart from `serve` and a few commands that need no server, it is an HTTP client."""
