"""The table of streams. Nothing that a device sent reaches the terminal as markup or control."""

from collections.abc import Iterator, Sequence
from statistics import median

from rich.cells import cell_len

from motewise_sink.config import device_kinds
from motewise_tools.site.discovery.drafting import Found
from motewise_tools.site.discovery.survey import Stream
from motewise_tools.site.typed_times import shown_length

HEADINGS = ("STREAM", "VALUE", "UNIT", "RHYTHM", "AGE", "LEFT OUT")
MAX_COLUMN = 60  # a longer cell pushes only its own row out
_PRESENCE = {True: ", online", False: ", offline", None: ""}


def table(devices: Sequence[Found], now: float) -> Iterator[str]:
    rows = [[_row(stream, why, d.kind, now) for stream, why in d.streams] for d in devices]
    columns = zip(HEADINGS, *(row for some in rows for row in some), strict=True)
    widths = [min(max(map(cell_len, column)), MAX_COLUMN) for column in columns]

    def line(row: Sequence[str]) -> str:
        cells = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
        return ("  " + "  ".join(cells)).rstrip()

    yield line(HEADINGS)
    for device, some in zip(devices, rows, strict=True):
        yield f"{device.name} ({device.kind}{_PRESENCE[device.online]})"
        yield from map(line, some)


def _row(stream: Stream, why: str, kind: device_kinds.Kind, now: float) -> list[str]:
    place = stream.topic if stream.path is None else f"{stream.topic} {stream.path}"
    cells = place, stream.value, stream.unit or "", _rhythm(stream, kind), _age(stream, now), why
    return [cell if cell.isprintable() else repr(cell) for cell in cells]


def _rhythm(stream: Stream, kind: device_kinds.Kind) -> str:
    if device_kinds.reports_on_change(kind, stream.topic):
        return "on change"
    return f"every {_span(median(stream.intervals))}" if stream.intervals else "unknown"


def _age(stream: Stream, now: float) -> str:
    if stream.last_seen is not None and 0 < stream.last_seen <= now:
        return _span(now - stream.last_seen)
    if stream.times:
        return _span(now - stream.times[-1])
    return "retained" if stream.retained else "not heard"


def _span(seconds: float) -> str:
    return f"{round(seconds, 1):g} s" if seconds < 10 else shown_length(seconds)
