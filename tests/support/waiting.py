"""Waiting on a condition rather than for a time."""

import socket
import time


def wait_until(condition, what="the condition", timeout=30.0, tolerate=()):
    """The first true result of `condition()`. The exceptions in `tolerate` count as "not yet"."""
    deadline, pause = time.monotonic() + timeout, 0.005
    while True:
        try:
            last = condition()
            if last:
                return last
        except tolerate as error:
            last = error
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout:g} s for {what}; last result: {last!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
