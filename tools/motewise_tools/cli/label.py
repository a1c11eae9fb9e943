"""Tell a zone what its state is or was, and take that back."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from motewise_tools.cli.options import Class, For, From, SiteOption, To, Zone, option
from motewise_tools.tables.options import TableOptions

if TYPE_CHECKING:
    from motewise_tools.site.labelling import Labelling

app = typer.Typer(help=__doc__, no_args_is_help=True)

Action = Annotated[int | None, typer.Argument(min=1, max=2**53, help="A number from `label list`.")]
Yes = Annotated[
    bool, typer.Option("--yes", help="Do not ask before replacing over a day of labels.")
]


def _open(site: Path, zone: str | None) -> "Labelling":
    from motewise_tools.site.labelling import Labelling

    return Labelling(site, zone)


@app.command()
def now(name: Class, length: For = None, zone: Zone = None, site: SiteOption = Path()) -> None:
    """It is CLASS from now on, for the zone's label_s unless --for says otherwise."""
    _open(site, zone).now(name, length)


@app.command("end")
def end_label(zone: Zone = None, site: SiteOption = Path()) -> None:
    """End the label that is running."""
    _open(site, zone).now(None)


@app.command()
def was(
    name: Class,
    start: From = None,
    end: To = None,
    length: For = None,
    zone: Zone = None,
    site: SiteOption = Path(),
    yes: Yes = False,
) -> None:
    """It was CLASS from then to then, in local time."""
    _open(site, zone).was(name, start, end, length, yes)


@app.command()
def clear(
    start: From = None,
    end: To = None,
    length: For = None,
    zone: Zone = None,
    site: SiteOption = Path(),
    yes: Yes = False,
) -> None:
    """Take the labels off a stretch. Undo brings them back."""
    _open(site, zone).was(None, start, end, length, yes)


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
    sheet: Annotated[str | None, option("NAME", "A workbook's sheet.")] = None,
) -> None:
    """Take a table of intervals as labels, all or none. One undo takes them all back."""
    from tzlocal import get_localzone_name

    options = TableOptions(
        label=label,
        timezone=timezone or get_localzone_name() or "UTC",
        date_order=date_order,
        separator=separator,
        header_line=header_line,
        encoding=encoding,
        sheet=sheet,
    )
    _open(site, zone).import_table(file, options)


@app.command()
def undo(action: Action = None, zone: Zone = None, site: SiteOption = Path()) -> None:
    """Take back a label or a whole import; by default, the latest."""
    _open(site, zone).undo(action)


@app.command()
def redo(action: Action = None, zone: Zone = None, site: SiteOption = Path()) -> None:
    """Put back what undo took; by default, the latest."""
    _open(site, zone).redo(action)


@app.command("list")
def list_labels(
    count: Annotated[int, option("N", "How many.", min=1, max=10**9)] = 20,
    zone: Zone = None,
    site: SiteOption = Path(),
) -> None:
    """List the latest labels and imports, each with its number for undo."""
    _open(site, zone).show_labels(count)


@app.command()
def suggest(
    count: Annotated[int, option("N", "At most so many.", min=1, max=50)] = 5,
    zone: Zone = None,
    site: SiteOption = Path(),
) -> None:
    """Point to the past stretches most worth labelling, the best first."""
    _open(site, zone).show_suggestions(count)


@app.command()
def models(zone: Zone = None, site: SiteOption = Path()) -> None:
    """List the models that rollback can go to, and say whether to trust the zone."""
    _open(site, zone).show_models()


@app.command()
def rollback(
    version: Annotated[int | None, typer.Argument(help="A number from `label models`.")] = None,
    zone: Zone = None,
    site: SiteOption = Path(),
) -> None:
    """Put another model in use; by default, the one before."""
    _open(site, zone).roll_back(version)
