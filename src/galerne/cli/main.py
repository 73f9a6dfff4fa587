"""The entry point, and the list of commands.

A command is `MODULE:NAME` in this package: a function, or a `typer.Typer` for one that has subcommands.
`--help` imports every module to read its summary, so they import anything heavy inside their functions.
"""

import typer

from galerne.cli.root import Root


class Galerne(Root):
    sections = (
        (
            "Read values",
            {},
        ),
        (
            "Change values",
            {},
        ),
        (
            "Models, variants, groups and servers",
            {},
        ),
        (
            "History",
            {},
        ),
        (
            "Machines and other tools",
            {},
        ),
        (
            "Run and administer",
            {
                "serve": "serving:serve",
                "dump": "saving:dump",
                "backup": "saving:backup",
                "restore-backup": "saving:restore_backup",
                "rebuild-git": "saving:rebuild_git",
                "dead-letters": "bus:dead_letters",
                "held": "bus:held",
                "asyncapi": "bus:asyncapi",
            },
        ),
    )


app = typer.Typer(
    cls=Galerne,
    name="galerne",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)


@app.callback()
def galerne() -> None:
    """A configuration server for fleets of machines.

    Commands talk to GALERNE_URL with GALERNE_TOKEN, else to the server that runs on this machine.
    """


def main() -> None:
    app(prog_name="galerne")
