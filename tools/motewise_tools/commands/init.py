from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(help="The site's folder.")] = Path("."),
    zone: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=CLASS,...]", help="A zone, and its states. Repeatable."),
    ] = None,
    node: Annotated[
        list[str] | None, typer.Option(metavar="[ZONE/]NAME", help="A node. Repeatable.")
    ] = None,
    broker: Annotated[
        str | None,
        typer.Option(metavar="HOST", help="Use this broker, and not the sink's own."),
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, metavar="N", help="The broker's. Default: 1883.")
    ] = None,
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="The broker's. Default: 127.0.0.1, or 0.0.0.0 for a new site with nodes.",
        ),
    ] = None,
    gateway: Annotated[
        str | None,
        typer.Option(metavar="HOST", help="How boards find the broker. Default: HOSTNAME.local."),
    ] = None,
    board: Annotated[str, typer.Option(help="The new nodes' kind of board.")] = "esp32",
) -> None:
    """Write a site, or add zones and nodes to one. Your edits are kept."""
    from motewise_tools.site_setup.setup import set_up

    settings = {"host": broker, "port": port, "listen": listen}
    given = {key: value for key, value in settings.items() if value is not None}
    typer.echo("\n".join(set_up(folder, zone or (), node or (), given, gateway, board)))
