"""Options that commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

_SITE = "The site's TOML file, or its folder."

SiteArgument = Annotated[Path, typer.Argument(help=_SITE)]
SiteOption = Annotated[Path, typer.Option("--site", metavar="PATH", help=_SITE)]
Zone = Annotated[
    str | None, typer.Option("--zone", metavar="ZONE", help="Needless if the site has one.")
]
Class = Annotated[str, typer.Argument(metavar="CLASS", help="The state, such as empty.")]
From = Annotated[
    str | None,
    typer.Option(
        "--from", metavar="TIME", help="Such as 9:30, 'yesterday 10pm', '2h ago' or 2027-01-31."
    ),
]
To = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Likewise. Default: now.")]
For = Annotated[
    str | None, typer.Option("--for", metavar="LENGTH", help="Such as 20min, 2h or 1h30m.")
]


def option(metavar: str, text: str, **settings: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, **settings)
