"""The `motewise` command.

Each module of `commands` has a function `command`, and each subpackage is a group. They import
what they need inside that function, so that `--help` stays quick.
"""

import _thread
import importlib
import pkgutil
import sys
import threading
from types import ModuleType
from typing import Annotated, Any

import typer

from motewise.core.errors import InputError
from motewise_tools import commands


def build(package: ModuleType = commands) -> typer.Typer:
    app = typer.Typer(
        help=package.__doc__,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,  # they would print local variables, passwords included
    )
    for entry in pkgutil.iter_modules(package.__path__):
        module = importlib.import_module(f"{package.__name__}.{entry.name}")
        if entry.ispkg:
            app.add_typer(build(module), name=entry.name)
        else:
            app.command(entry.name)(module.command)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("motewise"))
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _keep_interrupt(unraisable: Any) -> None:
    """Python drops a Ctrl-C that lands in a callback from C, as it can while numba compiles."""
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)


def main() -> None:
    sys.unraisablehook = _keep_interrupt
    app = build()
    app.callback()(_options)
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"motewise: {error}")
