from pathlib import Path
from typing import Annotated

import typer

from motewise_tools.daily.options import SiteArgument


def command(
    site: SiteArgument = Path(),
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 if the sink is stopped or has an alert.")
    ] = False,
) -> None:
    """Show each zone's answer, its sensors and any alerts."""
    import json

    from motewise_sink.site_file import load_site
    from motewise_tools.daily.status import lines, read_status, troubles

    status = read_status(load_site(site))
    if as_json:
        print(json.dumps(status))
    else:
        for line in lines(status):
            # A node names its own channels, and could put terminal codes in them.
            print("".join(letter if letter.isprintable() else "?" for letter in line))
    if check and troubles(status):
        raise typer.Exit(1)
