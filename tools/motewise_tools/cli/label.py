"""Tell a zone what its state is or was, and take that back."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from motewise_tools.cli.options import Class, For, From, SiteOption, To, Zone, option
from motewise_tools.site.typed_times import length_s, shown
from motewise_tools.tables.options import TableOptions

app = typer.Typer(help=__doc__, no_args_is_help=True)


@app.command()
def now(name: Class, length: For = None, zone: Zone = None, site: SiteOption = Path()) -> None:
    """It is CLASS from now on, for the zone's label_s unless --for says otherwise."""
    from motewise_sink.labels.commands import LabelNow
    from motewise_tools.site.labelling import carry_out, open_zone

    carry_out(*open_zone(site, zone), LabelNow(name, None if length is None else length_s(length)))


@app.command("end")
def end_label(zone: Zone = None, site: SiteOption = Path()) -> None:
    """End the label that is running."""
    from motewise_sink.labels.commands import LabelNow
    from motewise_tools.site.labelling import carry_out, open_zone

    carry_out(*open_zone(site, zone), LabelNow(None))


@app.command()
def was(
    name: Class,
    start: From = None,
    end: To = None,
    length: For = None,
    zone: Zone = None,
    site: SiteOption = Path(),
) -> None:
    """It was CLASS from then to then, in local time."""
    from motewise_tools.site.labelling import label_stretch, open_zone

    label_stretch(*open_zone(site, zone), name, start, end, length)


@app.command()
def clear(
    start: From = None,
    end: To = None,
    length: For = None,
    zone: Zone = None,
    site: SiteOption = Path(),
) -> None:
    """Take the labels off a stretch. Undo brings them back."""
    from motewise_tools.site.labelling import label_stretch, open_zone

    label_stretch(*open_zone(site, zone), None, start, end, length)


@app.command("import")
def import_labels(
    file: Annotated[Path, typer.Argument(help="A table with start, end and class columns.")],
    zone: Zone = None,
    site: SiteOption = Path(),
    label: Annotated[str | None, option("COL", "Column of classes.")] = None,
    timezone: Annotated[
        str | None,
        typer.Option("--timezone", metavar="ZONE", help="Of times that name none. Default: local."),
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="How to read 01/02/03.")
    ] = None,
    separator: Annotated[str | None, option("CHAR", "Between cells.")] = None,
    header_line: Annotated[int | None, option("N", "Line of the names.")] = None,
    encoding: Annotated[str, option("NAME", "Such as cp1252.")] = "utf-8",
) -> None:
    """Take a table of intervals as labels, all or none. One undo takes them all back."""
    from tzlocal import get_localzone_name

    from motewise_sink.labels.commands import LabelSpans
    from motewise_tools.site.intervals import read_intervals
    from motewise_tools.site.labelling import carry_out, classes_of, has_readings, open_zone
    from motewise_tools.terminal import tell, working

    config, zone = open_zone(site, zone)
    options = TableOptions(
        label=label,
        timezone=timezone or get_localzone_name() or "UTC",
        date_order=date_order,
        separator=separator,
        header_line=header_line,
        encoding=encoding,
    )
    with working(f"Reading {file}"):
        spans, notes = read_intervals(file, zone, classes_of(config, zone), options)
    tell(notes)
    carry_out(config, zone, LabelSpans(spans), "import")
    first, last = min(span[0] for span in spans), max(span[1] for span in spans)
    print(f"rows: {len(spans):,}, from {shown(first)} to {shown(last)}")
    if not has_readings(config, zone, first, last):
        tell(["no readings are stored for that time, so it teaches nothing yet"])


@app.command()
def undo(
    action: Annotated[
        int | None, typer.Argument(min=1, max=2**53, help="A number from `label list`.")
    ] = None,
    zone: Zone = None,
    site: SiteOption = Path(),
) -> None:
    """Take back a label or a whole import; by default, the latest."""
    from motewise_sink.labels.commands import Undo
    from motewise_tools.site.labelling import carry_out, open_zone

    carry_out(*open_zone(site, zone), Undo(action))


@app.command("list")
def list_labels(
    count: Annotated[int, option("N", "How many.", min=1, max=10**9)] = 20,
    zone: Zone = None,
    site: SiteOption = Path(),
) -> None:
    """List the latest labels as they were given, each with its number for undo."""
    from motewise_tools.site.labelling import open_zone
    from motewise_tools.site.stored import history_of

    config, zone = open_zone(site, zone)
    with history_of(config) as history:
        log = history.label_log(zone, count)
    for label in reversed(log):
        ending = label.start == label.end
        span = f"{shown(label.start):<19}" + ("" if ending else f" to {shown(label.end)}")
        name = label.name or ("(label ended)" if ending else "(no label)")
        origin = label.origin + ", undone" * label.undone
        print(f"{label.action:>4}  {span:<42}  {name}  ({origin})")
    if not log:
        print(f"{zone} has no labels yet")


@app.command()
def suggest(
    count: Annotated[int, option("N", "At most so many.", min=1, max=50)] = 5,
    zone: Zone = None,
    site: SiteOption = Path(),
) -> None:
    """Point to the past stretches most worth labelling, the best first."""
    from motewise_sink.labels.suggestions import suggestions
    from motewise_sink.store.past import ZonePast
    from motewise_tools.site.labelling import open_zone
    from motewise_tools.site.stored import history_of

    config, zone = open_zone(site, zone)
    with history_of(config) as history:
        found = suggestions(ZonePast(history, zone, config.zones[zone]), count)
    for start, end, why in found:
        print(f'--from "{shown(start)}" --to "{shown(end)}"  # {why}')
    if not found:
        print(f"{zone} has no unlabelled stretch with readings that would add anything")


@app.command()
def models(zone: Zone = None, site: SiteOption = Path()) -> None:
    """List the models that rollback can go to, newest first."""
    from motewise_tools.site.labelling import open_zone
    from motewise_tools.site.stored import history_of

    config, zone = open_zone(site, zone)
    with history_of(config) as history:
        models = history.models(zone)
    for model in models:
        print(f"{model.version:>4}  {shown(model.made):<19}  {model.note}", end="")
        print("  (in use)" if model.active else "")
    if not models:
        print(f"{zone} has no model yet")


@app.command()
def rollback(
    version: Annotated[int | None, typer.Argument(help="A number from `label models`.")] = None,
    zone: Zone = None,
    site: SiteOption = Path(),
) -> None:
    """Put another model in use; by default, the one before."""
    from motewise_sink.labels.commands import Rollback
    from motewise_tools.site.labelling import carry_out, open_zone

    carry_out(*open_zone(site, zone), Rollback(version))
