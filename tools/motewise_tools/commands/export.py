from pathlib import Path
from typing import Annotated

import typer

from motewise_tools.daily.options import From, SiteArgument, To


def command(
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the files go.")],
    site: SiteArgument = Path(),
    zone: Annotated[str | None, typer.Option(metavar="NAME", help="Only this zone.")] = None,
    start: From = None,
    end: To = None,
) -> None:
    """Write each zone's readings, answers and labels as CSV."""
    import time

    from motewise_sink.site_file import load_site
    from motewise_sink.store import History
    from motewise_tools.daily.exporting import KINDS, Export
    from motewise_tools.daily.typed_times import open_span
    from motewise_tools.offline.terminal import working

    config = load_site(site)
    zones = config.zones if zone is None else {zone: config.zone(zone)}
    span = open_span(start, end, time.time())
    with History(config.store.path) as history:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, settings in zones.items():
            export = Export(history, name, settings, span)
            for kind in KINDS:
                target = out / f"{name}-{kind}.csv"
                with working(f"Writing the {kind} of {name}"):
                    rows = export.write(kind, target)
                print(f"{target}: {rows:,} row{'s' * (rows != 1)}")
