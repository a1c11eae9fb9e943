"""From a file to a `Table`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from motewise.core.errors import InputError
from motewise_tools.tables import long_form
from motewise_tools.tables.cells import Cells, no_such_column
from motewise_tools.tables.columns import to_labels, to_names, to_reading
from motewise_tools.tables.delimited import read_delimited
from motewise_tools.tables.options import TableOptions
from motewise_tools.tables.spelling import column_key, find_name, listed, matches
from motewise_tools.tables.ticks import find_ticks
from motewise_tools.tables.times import Times, take_times
from motewise_tools.tables.weka import is_arff, read_arff

MAX_FILE_BYTES = 1 << 30
GROUP_NAMES = ("sequence", "session", "recording", "trial", "run")
REMARK_NAMES = ("note", "notes", "remark", "remarks", "comment", "comments", "description")
ROW_NAMES = ("id", "index", "row", "rowid", "no", "#", "unnamed:0", "seq", "sequence")


@dataclass(frozen=True)
class Table:
    """A table in wide form. All but `row_of_input` have one entry for each wide row."""

    readings: pd.DataFrame  # float columns with NaN for gaps, and category columns
    labels: np.ndarray | None  # str, or None for an unlabelled row
    times: np.ndarray | None  # Unix seconds, or seconds from the start of the recording
    groups: np.ndarray | None  # str: the recording that a row belongs to
    sources: dict[str, list[str]] | None  # long form only: each node's columns
    row_of_input: np.ndarray  # for each data row of the file, the wide row that answers it
    notes: list[str] = field(default_factory=list)  # what was decided or left out, for the user


def read_table(
    path: str | Path,
    options: TableOptions | None = None,
    *,
    wanted: Sequence[str] | None = None,
    exact_dates: bool = True,
) -> Table:
    """Read any table that Motewise knows.

    With `wanted`, only those readings are read, under those spellings of their names. Without
    `exact_dates`, 01/02/2024 is not refused: the order that keeps the days closest is taken.
    """
    options = options or TableOptions()
    try:
        if options.tick is not None and not 0 < options.tick < np.inf:
            raise InputError("--tick takes a number of seconds above 0")
        text = read_text(Path(path), options.encoding)
        known = wanted or ([options.label] if options.label else [])
        cells = read_arff(text) if is_arff(text) else read_delimited(text, options, known)
        del text
        return _interpret(cells, options, wanted, exact_dates)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_text(path: Path, encoding: str) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"a table may have at most {MAX_FILE_BYTES >> 20} MB: split it")
        text = path.read_text(encoding=encoding)
    except UnicodeError:
        raise InputError(
            f"this is not {encoding} text. Save it as CSV in UTF-8, or name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16"
        ) from None
    except LookupError:
        raise InputError(f"--encoding {encoding}: no such encoding") from None
    except OSError as error:
        raise InputError(error.strerror) from None
    return text.removeprefix("\ufeff").replace("\0", "")  # a power cut leaves NULs in a log


def _interpret(
    cells: Cells, options: TableOptions, wanted: Sequence[str] | None, exact_dates: bool
) -> Table:
    if cells.frame.empty:
        raise InputError("the file has a header but no rows")
    columns, blank = list(cells.frame), cells.blank_rows()
    label_name = (
        cells.first_of((options.label, f"column{options.label}")) if options.label else None
    )
    label, group = cells.take(label_name), cells.take(cells.named(options.group, "--group"))
    cells.frame = cells.frame.drop(columns=[n for n in cells.frame if matches(n, options.ignore)])
    # A model's reading is never taken for the time or the group, whatever it is called.
    readings = [name for name in cells.frame if wanted and find_name(name, wanted)]
    rest = replace(cells, frame=cells.frame.drop(columns=readings))
    times = take_times(rest, options, exact_dates)
    _drop_remarks(rest, options)
    group = _take_group(rest) if group is None else group
    cells.frame = cells.frame[[n for n in cells.frame if n in readings or n in rest.frame]]

    rows = ~blank if times or options.node_column else np.ones_like(blank)
    cells.frame = cells.frame if rows.all() else cells.frame[rows]
    labels = None if label is None else to_labels(label[rows], options)
    groups = None if group is None else _known_groups(group[rows], options)
    times = times and replace(times, seconds=_known_times(times.seconds[rows], cells.notes))
    is_wide = bool(readings) and not options.node_column
    long = None if is_wide else long_form.take_long_form(cells, options, bool(times), wanted or ())
    if long:
        table = _gather(long, cells, labels, times, groups, options, wanted)
        columns = [str(channel.cells.name) for channel in long.channels] + columns
    else:
        table = _wide(cells, labels, times, groups, options, wanted)
    _check_names(table, columns, options, wanted)
    return table


def _check_names(
    table: Table, columns: list[str], options: TableOptions, wanted: Sequence[str] | None
) -> None:
    if options.label and table.labels is None:
        raise no_such_column("--label", options.label, columns)
    for option, patterns in (("--ignore", options.ignore), ("--nominal", options.nominal)):
        for pattern in patterns:
            if not wanted and not any(matches(name, [pattern]) for name in columns):
                raise no_such_column(option, pattern, columns)
    if wanted and "column1" in columns and 0 < table.readings.shape[1] < len(wanted):
        raise InputError(
            "the file has no header and fewer columns than the one that the model was trained on, "
            "so they cannot be matched. Give it the same columns, empty ones included"
        )
    if wanted and table.readings.shape[1] == 0:
        raise InputError(
            f"no column is one of the model's readings. It reads {listed(wanted)}; "
            f"the table has {listed(columns)}"
        )


def _drop_remarks(cells: Cells, options: TableOptions) -> None:
    """People's remarks often give the class away, and no sensor will supply them later."""
    for name, column in list(cells.frame.items()):
        is_text = column.dtype.kind not in "iuf" and name not in cells.nominal
        if is_text and column_key(name) in REMARK_NAMES and not matches(name, options.nominal):
            cells.notes.append(f"left out {name}, which holds remarks")
            cells.take(name)


def _take_group(cells: Cells) -> pd.Series | None:
    """A column that is named like a recording, and keeps each value for a stretch of rows."""
    name = cells.first_of(GROUP_NAMES)
    if name is None:
        return None
    column = cells.frame[name].dropna()
    stretches = (column != column.shift()).sum()
    if stretches > min(len(column) / 2, 2 * column.nunique()) or column.empty:
        return None
    cells.notes.append(f"column {name} is taken to name the recordings")
    return cells.take(name)


def _fill(values: np.ndarray) -> np.ndarray:
    """A row without a time or a group has that of the row before."""
    return pd.Series(values, dtype=values.dtype).ffill().bfill().to_numpy(copy=True)


def _known_groups(column: pd.Series, options: TableOptions) -> np.ndarray:
    groups = to_names(column, options)
    if pd.isna(groups).all():
        raise InputError(f"column {column.name} is empty, so it names no recordings")
    return _fill(groups)


def _known_times(seconds: np.ndarray, notes: list[str]) -> np.ndarray:
    untimed = np.isnan(seconds)
    if untimed.all():
        raise InputError("the time column is empty: leave it out with --ignore")
    if untimed.any():
        notes.append(f"{untimed.sum()} rows have no time, and take that of the row before")
    return _fill(seconds)


def _readings(
    columns: list[pd.Series], cells: Cells, options: TableOptions, wanted: Sequence[str] | None
) -> dict[str, pd.Series]:
    """Typed columns by their name in the file, each renamed to its name in the table."""
    by_name = {str(column.name): column for column in columns}
    if len(by_name) < len(columns):
        raise InputError("two nodes' readings would share a name: rename a node or a column")
    names = {name: name for name in by_name if not matches(name, options.ignore)}
    if wanted:
        alike = {found: name for name in wanted if (found := find_name(name, names))}
        names = alike | {name: name for name in wanted if name in names}
    readings = {}
    for name, new_name in names.items():
        if not wanted and column_key(name) in ROW_NAMES and _numbers_rows(by_name[name]):
            cells.notes.append(f"left out {name}, which numbers the rows")
        elif (reading := to_reading(by_name[name], cells, options)) is None:
            cells.notes.append(f"left out {name}, which holds free text or dates")
        else:
            readings[name] = reading.rename(new_name)
    return readings


def _numbers_rows(column: pd.Series) -> bool:
    return column.dtype.kind in "iu" and column.nunique() > 0.9 * len(column)


def _wide(
    cells: Cells,
    labels: np.ndarray | None,
    times: Times | None,
    groups: np.ndarray | None,
    options: TableOptions,
    wanted: Sequence[str] | None,
) -> Table:
    typed = _readings([column for _, column in cells.frame.items()], cells, options, wanted)
    frame = pd.DataFrame({r.name: r for r in typed.values()}, index=cells.frame.index, copy=False)
    seconds = times.at(slice(None)) if times else None
    step = 1
    if seconds is not None and seconds[0] > seconds[-1] and (np.diff(seconds) <= 0).all():
        step = -1  # newest first
    labels, seconds, groups = (a if a is None else a[::step] for a in (labels, seconds, groups))
    frame, rows = frame.iloc[::step].reset_index(drop=True), np.arange(len(frame))[::step]
    return Table(frame, labels, seconds, groups, None, rows, cells.notes)


def _gather(
    long: long_form.LongForm,
    cells: Cells,
    labels: np.ndarray | None,
    times: Times | None,
    groups: np.ndarray | None,
    options: TableOptions,
    wanted: Sequence[str] | None,
) -> Table:
    recordings = np.zeros_like(long.streams) if groups is None else pd.factorize(groups)[0]
    seconds = times.seconds if times else None
    ticks, order = find_ticks(long.streams, seconds, recordings, options.tick)
    count, place = ticks.max() + 1, np.argsort(order)
    if count * len(long.channels) > long_form.MAX_WIDE_CELLS:
        raise InputError(
            f"{count} ticks of {len(long.channels)} readings are too many: give a longer --tick"
        )
    channels = {str(channel.cells.name): channel for channel in long.channels}

    def spread(values: pd.Series, rows: np.ndarray) -> pd.Series:
        in_time = np.argsort(place[rows])
        return long_form.spread(values.iloc[in_time], ticks[rows[in_time]], count, long.holds)

    columns = [channel.cells for channel in long.channels]
    if labels is not None:
        labels = long_form.tick_labels(labels, ticks, cells.notes)
    elif options.label and (name := find_name(options.label, channels)):
        columns = [column for column in columns if column.name != name]
        offline = replace(options, gaps=[*options.gaps, "unavailable", "unknown"])
        classes = pd.Series(to_labels(channels[name].cells, offline), dtype=object)
        held = spread(classes, channels[name].rows)
        labels = held.where(held.notna(), None).to_numpy()
    typed = _readings(columns, cells, options, wanted)
    wide = {r.name: spread(r, channels[name].rows) for name, r in typed.items()}
    last = order[np.r_[ticks[order][1:] != ticks[order][:-1], True]]
    return Table(
        pd.DataFrame(wide, index=range(count)),
        labels,
        times.at(last) if times else None,
        None if groups is None else groups[last],
        long_form.sources([replace(channels[name], cells=r) for name, r in typed.items()]),
        ticks,
        cells.notes,
    )
