"""The HTTP API: each route parses its input, calls one use case, and returns its document."""
