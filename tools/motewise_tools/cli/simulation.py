"""Running with no hardware."""

import threading
from pathlib import Path
from typing import Annotated, Any

import typer

from motewise.core.errors import InputError
from motewise_tools import terminal
from motewise_tools.cli.options import option
from motewise_tools.simulation.stopping import Stop
from motewise_tools.tables.options import TableOptions, with_table_options
from motewise_tools.terminal import working

MAX_NODES = 3000  # in rooms of three, the most zones that one sink takes
NODES = 6
PERIOD_S = 1.0

app = typer.Typer()


@app.command("demo")
def run_demo(
    seconds: Annotated[
        float | None, option("N", "Stop after this long, not at Ctrl-C.", min=0)
    ] = None,
    headless: Annotated[bool, typer.Option("--headless", help="Only print the answers.")] = False,
    seed: Annotated[int, typer.Option(help="Another seed gives another building.")] = 0,
) -> None:
    """Watch answers widen as sensors die, in a simulated building, with no set-up."""
    import webbrowser

    with working("Starting"):
        from motewise_tools.simulation.demo import Demo

    stop = Stop(seconds)
    with Demo(typer.echo, page=not headless, seed=seed) as demo:
        while not (stop or demo.is_labelled):  # or the page would open by asking for labels
            demo.step()
        if demo.url and not stop:
            typer.echo(f"The live page is at {demo.url} and Ctrl-C ends the demo.")
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[demo.url], daemon=True).start()
        while not stop:
            demo.step()


@app.command()
@with_table_options
def simulate(
    table_options: TableOptions,
    site: Annotated[
        Path | None, typer.Argument(help="A site whose nodes, broker and logins to use.")
    ] = None,
    nodes: Annotated[int | None, option("N", "How many. Default: 6.", min=1, max=MAX_NODES)] = None,
    host: Annotated[str | None, option("NAME", "Of the broker. Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, option("N", "Default: 1883.", min=1, max=65535)] = None,
    user: Annotated[str | None, option("NAME", "One login for all the nodes.")] = None,
    password_file: Annotated[
        Path | None, option("FILE", "Holds the user's password.", exists=True, dir_okay=False)
    ] = None,
    ca_file: Annotated[
        Path | None, option("FILE", "Use TLS, trusting this CA.", exists=True, dir_okay=False)
    ] = None,
    write_site: Annotated[
        Path | None, option("FOLDER", "Only write a site for these nodes.")
    ] = None,
    period: Annotated[
        float | None, option("SECONDS", "Between samples. Default: 1, or the site's tick.")
    ] = None,
    seconds: Annotated[float | None, option("N", "Stop after this long.", min=0)] = None,
    labels: Annotated[bool, typer.Option("--labels", help="Send the true labels too.")] = False,
    seed: Annotated[int, option("N", "The same seed gives the same readings and faults.")] = 0,
    loss: Annotated[float, option("SHARE", "Of messages, lost.")] = 0,
    duplicates: Annotated[float, option("SHARE", "Of messages, delivered twice.")] = 0,
    delay: Annotated[float, option("SECONDS", "Messages are late by up to this.")] = 0,
    bursts: Annotated[float, option("SHARE", "Of the time, a link holds its messages.")] = 0,
    spikes: Annotated[float, option("SHARE", "Of readings, far off.")] = 0,
    stuck: Annotated[float, option("SHARE", "Of the time, a channel repeats itself.")] = 0,
    dead: Annotated[float, option("SHARE", "Of the time, a node is off.")] = 0,
    spell: Annotated[float, option("SAMPLES", "Mean length of a lasting fault.")] = 20,
    table: Annotated[Path | None, option("FILE", "Play this table, not the building.")] = None,
    node: Annotated[
        list[str] | None, option("NAME=GLOB", "A node and its columns. Repeatable.")
    ] = None,
) -> None:
    """Run nodes on this machine against a broker, with faults."""
    from motewise_sink.config import BrokerConfig
    from motewise_sink.config.site_file import load_site
    from motewise_tools.simulation import running, target
    from motewise_tools.simulation.building import building
    from motewise_tools.simulation.faults import Faults

    faults = Faults(loss, duplicates, spikes, bursts, stuck, dead, delay, spell)
    if period is not None and not 0.01 <= period <= 86400:
        raise InputError("--period takes 0.01 to 86400 seconds")
    if site and any((nodes, host, user, password_file, ca_file, write_site)):
        raise InputError("a site names its own nodes and broker; give the site or those options")
    if password_file and not user:
        raise InputError("--password-file needs --user")
    if not table and (node or table_options != TableOptions()):
        raise InputError("--node and the options for reading a table need --table FILE")
    played = _play(table, table_options, node or [], nodes, labels) if table else None
    if site:
        config = load_site(site)
        config.broker.port = port or config.broker.port
        scenes = target.placed_in(config, played) if played else target.rooms_of(config, seed)
        target.check_no_boards(config, scenes)
    else:
        scenes = played or building(nodes or NODES, seed, tour=True)
        broker = BrokerConfig(
            host=host or ("127.0.0.1" if user or ca_file else None),
            port=port,
            username=user,
            password_file=password_file,
            tls=ca_file is not None,
            ca_file=ca_file,
        )
        config = target.site_for(scenes, broker, period or PERIOD_S)
    if write_site:
        typer.echo(f"Wrote {target.write_site(write_site, config)}")
        return
    periods = {name: period or zone.period_s or zone.tick_s for name, zone in config.zones.items()}
    typer.echo(running.run(config, scenes, periods, faults, seed, labels, seconds))


def _play(
    path: Path, options: TableOptions, groups: list[str], nodes: int | None, labels: bool
) -> list[Any]:

    with terminal.working("Reading"):
        from motewise_tools.simulation.playback import playback
        from motewise_tools.tables import read_table

        table = read_table(path, options, exact_dates=False)
    terminal.tell(table.notes)
    if labels and table.labels is None:
        raise InputError("--labels needs --label COL, the table's column of classes")
    return playback(table, groups, nodes)
