"""The `motewise` command.

Each module of `commands` has a function `command`, and each subpackage is a group. They import
what they need inside that function, so that `--help` stays quick.
"""

import importlib
import pkgutil
import sys
from types import ModuleType

import typer

from motewise.core.errors import InputError
from motewise_tools import commands


def build(package: ModuleType = commands) -> typer.Typer:
    app = typer.Typer(
        help=package.__doc__,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # they would print local variables, passwords included
    )
    for entry in pkgutil.iter_modules(package.__path__):
        module = importlib.import_module(f"{package.__name__}.{entry.name}")
        if entry.ispkg:
            app.add_typer(build(module), name=entry.name)
        else:
            app.command(entry.name)(module.command)
    return app


def main() -> None:
    try:
        build()()
    except (InputError, OSError) as error:
        sys.exit(f"motewise: {error}")
