"""Label, undo and roll back.

Commands act on the store alone, so they work from any process, with or without a running sink.
Each leaves a row in `actions`, from which a running sink learns of it.
"""

from typing import Literal

import msgspec
from msgspec import Struct

from motewise.core import protocol
from motewise.core.errors import InputError
from motewise.stream.labels import Label
from motewise.stream.sealed import ZONE_MODELS
from motewise_sink.config import Site, ZoneConfig
from motewise_sink.config.fields import check_class
from motewise_sink.labels.current import running_label, zone_classes
from motewise_sink.labels.lengths import spoken_length
from motewise_sink.store import Store, StoreError, actions, gaps
from motewise_sink.store.actions import LabelRow
from motewise_sink.store.damage import explained

FROM_TOPIC = "topic"  # the origin of labels that no person gave; a plain undo passes over them
EARLIEST = 0.0
MAX_AHEAD_S = 366 * 86400
MAX_SPANS = 100_000


class LabelNow(Struct):
    """It is `name` from now on, for `for_s` or the zone's `label_s`. None ends a label."""

    name: str | None
    for_s: float | None = None


class LabelSpans(Struct):
    """It was each `name` from `start` to `end`. None takes labels off. One undo takes back all."""

    spans: list[tuple[float, float, str | None]]


class Undo(Struct):
    """Take back an action's labels; by default, the latest that a person gave."""

    action: int | None = None


class Rollback(Struct):
    """Put a stored version of the models in use; by default, the one before the present one."""

    version: int | None = None


Command = LabelNow | LabelSpans | Undo | Rollback


class Reply(Struct, omit_defaults=True):
    v: Literal[1]
    ok: bool
    text: str  # what was done, or why not
    action: int | None = None
    id: str | None = None


def execute(
    store: Store,
    site: Site,
    zone: str,
    command: Command,
    now: float,
    origin: str = "api",
    request: str | None = None,
) -> Reply:
    """Carry out a command and commit it, or raise InputError and change nothing.

    A `request` id that the zone has seen gets its first reply again, so retrying is safe.
    Raises OSError if the store cannot be written.
    """
    site.zone(zone)
    if store.in_doubt and isinstance(command, LabelNow):
        raise InputError("the sink's clock is not set yet, so it cannot tell when now is")
    now = store.latest(now)
    try:
        with store.transaction():
            if request and (first := actions.reply_to(store, zone, request)):
                return msgspec.json.decode(first, type=Reply)
            action = actions.last_action(store) + 1
            if isinstance(command, Rollback):
                labels_of, text = None, _roll_back(store, zone, command.version, action)
            elif isinstance(command, Undo):
                labels_of, text = _undo(store, zone, command.action, now)
            else:
                rows = _label_rows(store, site, zone, command, now)
                actions.add_labels(store, action, zone, rows, origin, now)
                labels_of, text = action, _describe(rows) + _unread(store, site, zone, rows, now)
            reply = Reply(1, True, text, action, request)
            actions.add_action(store, action, zone, request, msgspec.json.encode(reply), labels_of)
            return reply
    except StoreError as error:
        raise OSError(
            f"cannot write the store {store.path}: {explained(error, store.path)}"
        ) from error


def _label_rows(
    store: Store, site: Site, zone: str, command: LabelNow | LabelSpans, now: float
) -> list[LabelRow]:
    config = site.zones[zone]
    if isinstance(command, LabelNow):
        rows = [_row_for_now(store, zone, config, command, now)]
    else:
        rows = [LabelRow(start, end, end, name) for start, end, name in command.spans]
    if not 0 < len(rows) <= MAX_SPANS:
        raise InputError(f"give 1 to {MAX_SPANS:,} labels at a time")
    known = {name.casefold(): name for name in zone_classes(store, site, zone)}
    for start, end, reach, _ in rows:
        if not (start <= end <= reach and start < reach):
            raise InputError("a label must end after it starts")
        if start < EARLIEST or end > now + MAX_AHEAD_S:
            raise InputError("a label must lie between 1970 and a year from now; check its unit")
    return [row._replace(name=_class_name(row.name, known, bool(config.classes))) for row in rows]


def _row_for_now(
    store: Store, zone: str, config: ZoneConfig, label: LabelNow, now: float
) -> LabelRow:
    for_s = config.label_s if label.for_s is None else label.for_s
    if not for_s > 0:
        raise InputError("a label must last more than 0 seconds")
    # The label that was running must not come back when a shorter one ends.
    running, running_until = running_label(store, zone, now)
    if label.name is None:
        if running is None:
            raise InputError(f"no label is running in {zone}")
        return LabelRow(now, now, running_until, None)
    reach = max(now + for_s, running_until if running else now)
    return LabelRow(now, now + for_s, reach, label.name)


def _class_name(name: str | None, known: dict[str, str], closed: bool) -> str | None:
    """The zone's own spelling of a class. A zone that lists no classes learns them from labels."""
    if name is None:
        return None
    name = name.strip()
    if name.casefold() not in known:
        check_class(name)
        if closed:
            raise InputError(
                f"{name!r} is not a class of this zone; choose among {', '.join(known.values())},"
                " or add it to `classes` in the site file"
            )
        if len(known) >= protocol.MAX_CLASSES:
            raise InputError(f"a zone has at most {protocol.MAX_CLASSES} classes")
    return known.setdefault(name.casefold(), name)


def _describe(rows: list[LabelRow], undone: bool = False) -> str:
    if named := [(end - start, name) for start, end, _, name in rows if name]:
        length = spoken_length(sum(seconds for seconds, _ in named))
        names = ", ".join(sorted({name for _, name in named}))
        return f"{'took back' if undone else 'labelled'} {length} as {names}"
    if cleared_s := sum(end - start for start, end, *_ in rows):
        return f"{'took back the clearing of' if undone else 'cleared'} {spoken_length(cleared_s)}"
    return "took back the ending of a label" if undone else "ended the label"


def _unread(store: Store, site: Site, zone: str, rows: list[LabelRow], now: float) -> str:
    """A label that reaches to the present may yet get its readings."""
    past = [Label(start, end, name) for start, end, _, name in rows if name and end <= now]
    unread_s = gaps.unread_s(store, zone, site.zones[zone].sources(), past) if past else 0
    if unread_s < 1:
        return ""
    if unread_s > sum(end - start for start, end, _, name in rows if name) - 1:
        return "; no readings are stored for that time, so it teaches nothing yet"
    return f"; no readings are stored for {spoken_length(unread_s)} of it"


def _undo(store: Store, zone: str, action: int | None, now: float) -> tuple[int, str]:
    if action is None:
        action = actions.last_labelling(store, zone, but_from=FROM_TOPIC)
    if action is None or not (found := actions.undo_labels(store, zone, action, now)):
        raise InputError(f"{zone} has no such label to undo")
    return action, _describe(found, undone=True)


def _roll_back(store: Store, zone: str, version: int | None, action: int) -> str:
    kept = [entry.version for entry in store.models(zone)]
    if version is None:
        active = store.learning(zone).version or 0
        version = next((older for older in kept if older < active), None)
        if version is None:
            raise InputError(f"{zone} has no earlier model to go back to")
    elif version not in kept:
        raise InputError(f"{zone} has no model {version}; it keeps {kept}")
    try:
        ZONE_MODELS.unwrap(store.model_data(version) or b"")
    except InputError as error:
        mend = "a running sink trains new ones from the labels"
        raise InputError(f"model {version} cannot be used: {error}; {mend}") from None
    store.roll_back(zone, version, action)
    return f"model {version} is in use"
