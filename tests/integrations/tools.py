"""Runs other tools with the settings that the manual gives, and all their state in a temporary folder."""

import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.needs import ROOT, program

FAULTS = {
    "server down": "(Nothing answers|Cannot reach)",
    "bad token": "token",
    "unknown host": "nobody",
    "missing value": "hostname: a value is required",
    "secret withheld": "may not reveal",
}
"""What must stop each tool, and what it must then say."""


def installed(name):
    return program(name, Path(sys.executable).parent)


def documented(page, holding):
    """The block of code of that page which holds this text."""
    blocks = re.findall(r"^```\w+\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)
    return next(block for block in blocks if holding in block)


@contextmanager
def case(server, fault=None):
    """A URL, a token and a host, of which at most one is at fault."""
    with socket.socket() as closed:  # Bound and not listening: it refuses, and nothing else can take its port.
        closed.bind(("127.0.0.1", 0))
        yield (
            f"http://127.0.0.1:{closed.getsockname()[1]}" if fault == "server down" else server.url,
            server.viewer if fault == "secret withheld" else "wrong" if fault == "bad token" else server.token,
            {"unknown host": "nobody", "missing value": "bare"}.get(fault, "gw-1"),
        )


def run(command, folder, environment):
    environment = environment | {"HOME": str(folder), "LC_ALL": "C.UTF-8"}
    return subprocess.run(
        list(map(str, command)), cwd=folder, env=environment, input="", capture_output=True, text=True, timeout=200
    )
