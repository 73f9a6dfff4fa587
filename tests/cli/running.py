"""Ways to run the command line, and a small fleet to run it on."""

import json
import os
import pty
import select
import subprocess
import sys
import termios

from structlog.testing import capture_logs
from typer.testing import CliRunner

from galerne.cli.main import app

BASE = """<creole><variables><family name="General">
<variable name="ntp" type="domain" multi="True"/>
<variable name="mtu" type="number"><value>1500</value></variable>
<variable name="motd" type="string"/>
<variable name="words" type="string" multi="True"/>
<variable name="root_password" type="password"/>
<variable name="vlan_id" type="number" multi="True"/>
<variable name="vlan_name" type="string"><value>lan</value></variable>
</family></variables><constraints>
<check name="valid_entier" target="mtu"><param name="mini">576</param><param name="maxi">9000</param></check>
<group master="vlan_id"><slave>vlan_name</slave></group>
</constraints></creole>"""


def dictionary(variables, constraints=""):
    return (
        f'<creole><variables><family name="More">\n{variables}\n</family></variables>'
        f"<constraints>{constraints}</constraints></creole>"
    )


def small_fleet(folder):
    (folder / "base.xml").write_text(BASE)
    (folder / "amon.xml").write_text(dictionary('<variable name="cache" type="number"/>'))
    (folder / "fleet.yaml").write_text("""\
models:
  base: {dictionaries: [base.xml]}
  amon: {parents: [base], dictionaries: [amon.xml]}
variants:
  amon: {values: {ntp: [ntp.example.org]}}
  east: {parents: [amon], values: {mtu: 1400}}
servers:
  gw-a: {model: amon, variants: [east], tags: {site: a}}
  gw-b: {model: amon, variants: [east], tags: {site: b}}
  files-a: {model: base, tags: {site: a}}
""")
    return folder / "fleet.yaml"


class Cli:
    """`cli("get", "gw-a")` checks the exit code, and gives the result."""

    def __init__(self, server):
        self.server, self.api = server, server.api

    def __call__(self, *arguments, code=0, stdin=None, **environment):
        env = dict.fromkeys(name for name in os.environ if name.startswith("GALERNE_"))
        env |= self.server.environment(**{name: str(value) for name, value in environment.items()})
        with capture_logs():  # The server's threads would log to the stdout that the runner captures.
            result = CliRunner().invoke(app, [*map(str, arguments)], input=stdin, env=env, catch_exceptions=False)
        assert result.exit_code == code, result.output
        assert "Unexpected" not in result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def lines(self, *arguments, **options):
        """Those of stdout, with their alignment taken out."""
        return squeezed(self(*arguments, **options).stdout)

    def refused(self, *arguments, code=1, **options):
        """The message of a command that must fail, and write nothing."""
        before = self.revision
        result = self(*arguments, code=code, **options)
        assert (result.stdout, self.revision) == ("", before)
        return result.stderr

    @property
    def revision(self):
        return self.api.read("/overview")["revision"]


def squeezed(text):
    return [" ".join(line.split()) for line in text.splitlines()]


class Terminal:
    """The real command, on a pseudo-terminal."""

    def __init__(self, server, *arguments, columns=100, **environment):
        self.text = ""
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (24, columns))
        env = server.environment(**{"TERM": "xterm", "NO_COLOR": "1", "COLUMNS": "", **environment})
        command = [sys.executable, "-m", "galerne", *arguments]
        self._process = subprocess.Popen(
            command, env=env, stdin=slave, stdout=slave, stderr=slave, start_new_session=True
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._master)

    def answer(self, line):
        os.write(self._master, f"{line}\n".encode())

    def until(self, text):
        while text not in self.text:
            assert self._read(), self.text

    def finish(self):
        while self._read():
            pass
        return self._process.wait(60)

    def _read(self):
        assert select.select([self._master], [], [], 60)[0], self.text
        try:
            chunk = os.read(self._master, 2**16)
        except OSError:  # The command has closed its side.
            return False
        self.text += chunk.decode(errors="replace").replace("\r\n", "\n")
        return bool(chunk)
