from pathlib import Path
from typing import Annotated, Literal

import typer

from motewise_tools.daily.options import SiteOption, Zone


def command(
    file: Annotated[Path, typer.Argument(help="A table with start, end and class columns.")],
    zone: Zone = None,
    site: SiteOption = Path(),
    label: Annotated[str | None, typer.Option(metavar="COL", help="Column of classes.")] = None,
    timezone: Annotated[
        str | None,
        typer.Option("--timezone", metavar="ZONE", help="Of times that name none. Default: local."),
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="How to read 01/02/03.")
    ] = None,
    separator: Annotated[str | None, typer.Option(metavar="CHAR", help="Between cells.")] = None,
    header_line: Annotated[int | None, typer.Option(metavar="N", help="Line of the names.")] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="Such as cp1252.")] = "utf-8",
) -> None:
    """Take a table of intervals as labels, all or none. One undo takes them all back."""
    from tzlocal import get_localzone_name

    from motewise_sink.commands import LabelSpans
    from motewise_tools.daily.intervals import read_intervals
    from motewise_tools.daily.labelling import carry_out, classes_of, has_readings, open_zone
    from motewise_tools.daily.typed_times import shown
    from motewise_tools.offline.terminal import tell, working
    from motewise_tools.tables.options import TableOptions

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
