from pathlib import Path
from typing import Annotated, Any

import typer

from motewise.core.errors import InputError


def _option(metavar: str, text: str, **limits: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, **limits)


def command(
    site: Annotated[
        Path | None, typer.Argument(help="The site's TOML file, or its folder. Default: here.")
    ] = None,
    seconds: Annotated[float, _option("N", "How long to listen.", min=0, max=86400)] = 70,
    zone: Annotated[str | None, _option("NAME", "Add the draft to this zone of the site.")] = None,
    only: Annotated[
        list[str] | None, _option("GLOB", "Only devices of this name or topic. Repeatable.")
    ] = None,
    topic: Annotated[str, _option("FILTER", "What to subscribe to.")] = "#",
    host: Annotated[str | None, _option("NAME", "Listen to this broker, not the site's.")] = None,
    port: Annotated[
        int | None, _option("N", "Its port. Default: 1883, or 8883 with TLS.", min=1, max=65535)
    ] = None,
    user: Annotated[str | None, _option("NAME", "Its login.")] = None,
    password_file: Annotated[
        Path | None, _option("FILE", "Holds the user's password. Default: ask.")
    ] = None,
    tls: Annotated[bool, typer.Option("--tls", help="Use TLS with it.")] = False,
    ca_file: Annotated[Path | None, _option("FILE", "Use TLS, trusting this CA.")] = None,
) -> None:
    """Listen for devices that you own already, and draft their settings."""
    from motewise_sink.config import BrokerConfig, Site
    from motewise_sink.site_file import FILE_NAME, find_site, load_site
    from motewise_tools.discovery.running import run

    if not host and any((port, user, password_file, tls, ca_file)):
        raise InputError("the site names its own broker and login; for another, add --host")
    needs_site = site or zone or not host or Path(FILE_NAME).exists()
    file = find_site(site or Path(".")) if needs_site else None
    config = load_site(file) if file else Site()
    if zone is not None and zone not in config.zones:
        raise InputError(f"there is no zone {zone!r}; add it with: motewise init --zone NAME")
    if host:  # the site's password is for the site's broker alone
        config.broker = BrokerConfig(
            host=host,
            port=port,
            username=user,
            password_file=password_file,
            tls=tls or ca_file is not None,
            ca_file=ca_file,
        )
    run(config, file, zone, topic, seconds, only or ())
