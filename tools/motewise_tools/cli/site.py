"""Setting a site up, running it and looking after it."""

import json
import logging
import signal
import time
from pathlib import Path
from typing import Annotated

import typer

from motewise.core.errors import InputError
from motewise_tools.cli.options import From, SiteArgument, To, host_and_port, option
from motewise_tools.site.typed_times import open_span
from motewise_tools.terminal import tell, working

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="The site's folder.")] = Path("."),
    zone: Annotated[
        list[str] | None, option("NAME[=CLASS,...]", "A zone, and its states. Repeatable.")
    ] = None,
    node: Annotated[list[str] | None, option("[ZONE/]NAME", "A node. Repeatable.")] = None,
    device: Annotated[
        list[str] | None,
        option("NAME[=TOPIC,...]", "A login for another maker's MQTT device. Repeatable."),
    ] = None,
    program: Annotated[
        list[str] | None,
        option("NAME[=TOPIC,...]", "A login that reads answers and sends labels. Repeatable."),
    ] = None,
    broker: Annotated[
        str | None, option("HOST[:PORT]", "Use this broker, and not the sink's own.")
    ] = None,
    port: Annotated[
        int | None, option("N", "The broker's. Default: 1883.", min=1, max=65535)
    ] = None,
    tls_port: Annotated[
        int | None,
        option("N", "Its port with TLS. Default: 8883, or the one after --port.", min=1, max=65535),
    ] = None,
    listen: Annotated[
        str | None,
        option("ADDRESS", "The broker's. Default: 127.0.0.1, or 0.0.0.0 with nodes or devices."),
    ] = None,
    gateway: Annotated[
        str | None, option("HOST", "How boards find the broker. Default: HOSTNAME.local.")
    ] = None,
    board: Annotated[str, typer.Option(help="The new nodes' kind of board.")] = "esp32",
    home_assistant: Annotated[
        str | None, option("URL", "Read this Home Assistant's entities, and show zones in it.")
    ] = None,
    token_file: Annotated[Path | None, option("FILE", "Holds its token. Default: ask.")] = None,
    home_assistant_ca: Annotated[Path | None, option("FILE", "Trust this CA for its URL.")] = None,
    user: Annotated[
        str | None, option("NAME", "Log in to --broker with a login that it has already.")
    ] = None,
    password_file: Annotated[
        Path | None, option("FILE", "Holds the user's password. Default: ask.")
    ] = None,
) -> None:
    """Write a site, or add zones and nodes to one. Your edits are kept."""
    from motewise_tools.site.setup.initialise import set_up
    from motewise_tools.site.setup.joining import BrokerLogin, HomeAssistant

    if (token_file or home_assistant_ca) and not home_assistant:
        raise InputError("add --home-assistant URL, for that token or CA")
    if password_file and not user:
        raise InputError("add --user NAME, for that password")
    hass = HomeAssistant(home_assistant, token_file, home_assistant_ca) if home_assistant else None
    login = BrokerLogin(user, password_file) if user else None
    if broker:
        broker, port = host_and_port(broker, port)
    settings = {"host": broker, "port": port, "tls_port": tls_port, "listen": listen}
    given = {key: value for key, value in settings.items() if value is not None}
    named = {"devices": device or (), "programs": program or ()}
    told = set_up(folder, zone or (), node or (), given, gateway, board, hass, login, **named)
    typer.echo("\n".join(told))


@app.command()
def discover(
    site: Annotated[
        Path | None, typer.Argument(help="The site's TOML file, or its folder. Default: here.")
    ] = None,
    area: Annotated[
        list[str] | None, option("NAME", "Add a zone for this Home Assistant area. Repeatable.")
    ] = None,
    mqtt: Annotated[
        bool, typer.Option("--mqtt", help="Listen to the broker, and not ask Home Assistant.")
    ] = False,
    seconds: Annotated[float, option("N", "How long to listen.", min=0, max=86400)] = 70,
    zone: Annotated[str | None, option("NAME", "Add the draft to this zone, new or not.")] = None,
    only: Annotated[
        list[str] | None, option("GLOB", "Only these entities, devices or topics. Repeatable.")
    ] = None,
    topic: Annotated[str, option("FILTER", "What to subscribe to.")] = "#",
    host: Annotated[
        str | None, option("HOST[:PORT]", "Listen to this broker, not the site's.")
    ] = None,
    port: Annotated[
        int | None, option("N", "Its port. Default: 1883, or 8883 with TLS.", min=1, max=65535)
    ] = None,
    user: Annotated[str | None, option("NAME", "Its login.")] = None,
    password_file: Annotated[
        Path | None, option("FILE", "Holds the user's password. Default: ask.")
    ] = None,
    tls: Annotated[bool, typer.Option("--tls", help="Use TLS with it.")] = False,
    ca_file: Annotated[Path | None, option("FILE", "Use TLS, trusting this CA.")] = None,
) -> None:
    """List the entities or devices that you own already, and draft their settings."""
    from motewise_sink.config import BrokerConfig, Site
    from motewise_sink.config.fields import check_name
    from motewise_sink.config.site_file import FILE_NAME, find_site, load_site
    from motewise_tools.site.discovery.running import run

    if not host and any((port, user, password_file, tls, ca_file)):
        raise InputError("the site names its own broker and login; for another, add --host")
    needs_site = site or zone or not host or Path(FILE_NAME).exists()
    file = find_site(site or Path(".")) if needs_site else None
    config = load_site(file) if file else Site()
    if area and (mqtt or host):
        raise InputError("areas are Home Assistant's, so --area does not go with --mqtt or --host")
    if file and (area or config.home_assistant.url and not mqtt and not host):
        from motewise_tools.site.discovery import by_area

        by_area.run(config, file, area or (), zone, only or ())
        return
    if zone is not None:
        check_name(zone, "zone")  # before the long listening
    if host:  # the site's password is for the site's broker alone
        host, port = host_and_port(host, port)
        config.broker = BrokerConfig(
            host=host,
            port=port,
            username=user,
            password_file=password_file,
            tls=tls or ca_file is not None,
            ca_file=ca_file,
        )
    run(config, file, zone, topic, seconds, only or ())


@app.command("sink")
def run_sink(
    site: SiteArgument = Path(),
    check: bool = typer.Option(False, "--check", help="Only check that the site can run."),
    answers: bool = typer.Option(False, "--answers", help="Log every change of an answer."),
) -> None:
    """Run the gateway until Ctrl-C or SIGTERM. It follows changes to the site's files."""

    from motewise_sink.checks import check_site
    from motewise_sink.config.site_file import find_site
    from motewise_sink.config.watched import WatchedSite

    watched = WatchedSite(site)
    config = watched.site
    sources = len(config.homes())
    summary = f"{find_site(site)}: zones: {len(config.zones)}, sources: {sources}"
    if check:
        check_site(config)
        print(summary)
        return

    from motewise.stream.results import Answer
    from motewise_sink.runtime import garbage
    from motewise_sink.sink import Sink

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%F %T")
    log = logging.getLogger("motewise_sink")
    log.setLevel(logging.INFO)
    log.info("%s", summary)
    if not sources:
        log.warning("the site names no node or device, so there is nothing to listen to")
    last: dict[str, tuple[str, ...]] = {}

    def show(zone: str, answer: Answer) -> None:
        if last.get(zone) != answer.classes:
            last[zone] = answer.classes
            log.info("%s is %s: %s", zone, " or ".join(answer.classes) or "unknown", answer.reason)

    sink = Sink(config, show if answers else None, watched=watched)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sink.stop())
    with sink:
        garbage.set_aside()
        sink.wait()
    log.info("stopped")


@app.command()
def doctor(
    file: Annotated[
        Path, typer.Argument(help="A node's TOML file, or a site's file or folder.")
    ] = Path("."),
    port: Annotated[
        str | None, typer.Option(help="A node's serial port; by default, that of the only board.")
    ] = None,
) -> None:
    """Say what is wrong with a board or a site. Exits 1 if anything is."""
    from motewise_tools.flashing.node_file import is_node_file, load_node
    from motewise_tools.flashing.report import show
    from motewise_tools.flashing.visits import examine

    if port or is_node_file(file):
        fine = examine(load_node(file), port)
    else:
        from motewise_tools.site.diagnosis import diagnose

        fine = show(diagnose(file), "Examining the site")
    if not fine:
        raise typer.Exit(1)


@app.command("status")
def run_status(
    site: SiteArgument = Path(),
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 if the sink is stopped or has an alert.")
    ] = False,
) -> None:
    """Show each zone's answer, its sensors and any alerts."""

    from motewise_sink.config.site_file import find_site, load_site
    from motewise_tools.site.status import lines, read_status, troubles

    file = find_site(site)
    try:
        config = load_site(file)
    except InputError as error:
        raise InputError(
            f"{error}. Until that is mended, a sink that is running goes on with the last good file"
        ) from None
    status = read_status(config)
    if as_json:
        print(json.dumps(status))
    else:
        for line in lines(status):
            # A node names its own channels, and could put terminal codes in them.
            print("".join(letter if letter.isprintable() else "?" for letter in line))
    if check and troubles(status):
        raise typer.Exit(1)


@app.command("export")
def run_export(
    out: Annotated[Path, option("FOLDER", "Where the files go.")],
    site: SiteArgument = Path(),
    zone: Annotated[str | None, option("NAME", "Only this zone.")] = None,
    start: From = None,
    end: To = None,
) -> None:
    """Write each zone's readings, answers and labels as CSV."""

    from motewise_sink.config.site_file import load_site
    from motewise_sink.store import StoreReader
    from motewise_sink.store.requests import catch_up
    from motewise_tools.site.export import KINDS, Export

    config = load_site(site)
    zones = config.zones if zone is None else {zone: config.zone(zone)}
    span = open_span(start, end, time.time())
    catch_up(config.store.path)
    with StoreReader(config.store.path) as history:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, settings in zones.items():
            export = Export(history, name, settings, span)
            for kind in KINDS:
                target = out / f"{name}-{kind}.csv"
                with working(f"Writing the {kind} of {name}"):
                    rows = export.write(kind, target)
                print(f"{target}: {rows:,} row{'s' * (rows != 1)}")
        if history.damage:
            tell([f"passed over {history.damage}; `motewise doctor` examines the whole store"])


@app.command("backup")
def run_backup(
    out: Annotated[Path, option("FILE", "The .tar.gz to write.")], site: SiteArgument = Path()
) -> None:
    """Save a site's settings, secrets, history and learning. The sink may be running."""
    from motewise_tools.site.backup import OUTSIDE, back_up

    with working("Backing up"):
        backup = back_up(site, out)
    tell(
        f"{path} is not in the site's folder; it is saved under {OUTSIDE}/"
        for path in backup.outside
    )
    if backup.damage:
        tell([f"the store has {backup.damage}, and so has this backup; run `motewise salvage`"])
    if out.stat().st_mode & 0o077:
        tell([f"{out} holds secrets, but its file system cannot keep it from other users"])
    print(f"{out}: {len(backup.names)} files. To restore, stop the sink and unpack it with tar")


@app.command("salvage")
def run_salvage(site: SiteArgument = Path()) -> None:
    """Make a new store of all that is left of a damaged or lost one. Stop the sink first."""
    from motewise_sink.config.site_file import load_site
    from motewise_sink.store.salvage import salvage

    config = load_site(site)
    with working("Salvaging"):
        rows, from_copy, damage, old_store = salvage(config)
    kept = (f"{table}: {rows[table]:,}" for table in ("frames", "answers", "models", "labels"))
    print(f"{config.store.path} is new. Kept {', '.join(kept)}")
    print(f"Labels put back from their copy: {from_copy:,}")
    if damage:
        print(f"Left behind: {damage}")
    if old_store:
        print(f"The old store is {old_store}; delete it when you are content")
