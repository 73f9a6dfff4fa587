"""`galerne demo`, and the manual's walk through the same fleet."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager

import httpx

from tests.cli.running import Cli
from tests.support.needs import ROOT
from tests.support.servers import Api, clean_environment
from tests.support.waiting import free_port, wait_until


@contextmanager
def running_demo(data, **environment):
    """Gives what it printed."""
    printed = data.with_name("printed")
    command = [sys.executable, "-m", "galerne", "demo", "--data", data, "--port", "0"]
    with printed.open("w") as out:
        process = subprocess.Popen(command, env=clean_environment(data, **environment), stdout=out)
    try:
        wait_until(lambda: process.poll() is not None or "galerne problems" in printed.read_text(), "the demo", 120)
        yield printed.read_text()
    finally:
        process.terminate()
        assert process.wait(60) == 0


def test_what_the_demo_prints_works_in_another_terminal_and_is_kept(tmp_path):
    data, elsewhere = tmp_path / "my demo", tmp_path / "real.db"
    with running_demo(data, GALERNE_DATABASE_URL=f"sqlite:///{elsewhere}") as printed:
        link, *commands = [line.strip() for line in printed.splitlines() if line.startswith("  ")]
        assert len(commands) > 5
        other = {"PATH": os.defpath, "HOME": str(tmp_path), "GALERNE_TOKEN": "other"}
        other["GALERNE_URL"] = f"http://127.0.0.1:{free_port()}"
        done = subprocess.run(["sh", "-ec", "\n".join(commands)], env=other, input="", capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert "Revision 2 is written" in done.stdout
        assert httpx.get(link, trust_env=False).status_code in (200, 303)
    assert not elsewhere.exists()

    with running_demo(data) as printed:
        url = re.search(r"http://[0-9.:]+[0-9]", printed)[0]
        with Api(url, (data / "admin.token").read_text().strip()) as api:
            assert api.read("/overview")["revision"] == 2
            assert api.values("gw-dijon")["proxy_cache_size"] == 8192


def test_the_walk_through_a_batch_shows_real_output(demo):
    """Times and plan ids differ from one run to the next; a plan id is carried to the command that uses it."""

    def steady(text):
        return re.sub(r"\b[0-9a-f]{32}\b|20[0-9-]{8} [0-9:]{8}Z", "*", text).strip()

    cli, plan_id = Cli(demo), None
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/batches.md").read_text(encoding="utf-8"), re.DOTALL)
    steps = [step.partition("\n") for block in blocks for step in re.split(r"(?m)^\$ galerne ", block)[1:]]
    assert len(steps) > 5
    for command, _, expected in steps:
        arguments = [plan_id if steady(word) == "*" else word for word in shlex.split(command)]
        output = cli(*arguments, code=int(expected.startswith("Error"))).output
        plan_id = output.split()[-1] if "--dry-run" in arguments else plan_id
        assert steady(output) == steady(expected)
