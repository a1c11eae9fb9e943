"""Label, undo, redo and roll back.

Commands act on the store alone, so they work from any process, with or without a running sink.
Each leaves a row in `actions`, from which a running sink learns of it.
"""

from typing import Literal
from zlib import crc32

import msgspec
from msgspec import Struct

from motewise.core import protocol
from motewise.core.errors import InputError
from motewise.stream.labels import Label
from motewise.stream.sealed import ZONE_MODELS
from motewise_sink.config import Site, ZoneConfig
from motewise_sink.config.fields import check_class
from motewise_sink.labels.current import replaced_s, running_label, standing_s, without_slivers
from motewise_sink.labels.lengths import spoken_length
from motewise_sink.labels.wording import OUT_OF_RANGE, by_class, describe, unread
from motewise_sink.store import Store, StoreError, actions, gaps, imports
from motewise_sink.store.actions import LabelRow
from motewise_sink.store.damage import explained
from motewise_sink.store.database import Row
from motewise_sink.store.past import ZonePast

FROM_TOPIC = "topic"  # the origin of labels that no person gave; a plain undo passes over them
EARLIEST = 0.0
MAX_AHEAD_S = 366 * 86400
MAX_SPANS = 100_000


class LabelNow(Struct):
    """It is `name` from now on, for `for_s` or the zone's `label_s`. None ends a label."""

    name: str | None
    for_s: float | None = None
    running: str | None = None  # the label that the sender saw; under another, nothing is done


class LabelSpans(Struct):
    """It was each `name` from `start` to `end`. None takes labels off. One undo takes back all."""

    spans: list[tuple[float, float, str | None]]


class Undo(Struct):
    """Take back an action's labels; by default, the latest that a person gave."""

    action: int | None = None


class Redo(Struct):
    """Put an undone action's labels back in their place; by default, the latest undone."""

    action: int | None = None


class Rollback(Struct):
    """Put a stored version of the models in use; by default, the one before the present one."""

    version: int | None = None


Command = LabelNow | LabelSpans | Undo | Redo | Rollback


class Reply(Struct, omit_defaults=True):
    v: Literal[1]
    ok: bool
    text: str  # what was done, or why not
    action: int | None = None
    id: str | None = None
    of: int | None = None  # the action that was undone or redone


class _Asked(Struct):
    """Stored with a reply. Format 1 has none."""

    asked: int | None = None  # a checksum of the command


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
    Under another command, that id is refused.
    Raises OSError if the store cannot be written.
    """
    site.zone(zone)
    now = store.latest(now)
    try:
        with store.transaction():
            if request and (first := actions.reply_to(store, zone, request)):
                return _repeated(first, command)
            action, of = actions.last_action(store) + 1, None
            if isinstance(command, Rollback):
                labels_of, text = None, _roll_back(store, zone, command.version, action)
            elif isinstance(command, Undo):
                labels_of = of = _to_undo(store, zone, command.action)
                text = _undo(store, zone, of, now)
            elif isinstance(command, Redo):
                last = _to_redo(store, zone, command.action)
                labels_of = of = last[7]
                text = _redo(store, site, zone, last, now)
            else:
                labels_of, text = action, _label(store, site, zone, command, action, origin, now)
            reply = Reply(1, True, text, action, request, of)
            kept = msgspec.to_builtins(reply) | {"asked": request and _checksum(command)}
            actions.add_action(store, action, zone, request, msgspec.json.encode(kept), labels_of)
            return reply
    except StoreError as error:
        raise OSError(
            f"cannot write the store {store.path}: {explained(error, store.path)}"
        ) from error


def check_span(start: float, end: float, now: float) -> None:
    if min(start, end) < EARLIEST or max(start, end) > now + MAX_AHEAD_S:
        raise InputError(OUT_OF_RANGE)


def _checksum(command: Command) -> int:
    return crc32(msgspec.json.encode((type(command).__name__, command)))


def _repeated(first: bytes, command: Command) -> Reply:
    reply = msgspec.json.decode(first, type=Reply)
    if msgspec.json.decode(first, type=_Asked).asked not in (None, _checksum(command)):
        raise InputError(
            f"the id {reply.id!r} was used for another command, action {reply.action};"
            " give each new command a new id"
        )
    return reply


def _label(
    store: Store,
    site: Site,
    zone: str,
    command: LabelNow | LabelSpans,
    action: int,
    origin: str,
    now: float,
) -> str:
    config = site.zones[zone]
    if isinstance(command, LabelNow):
        rows = [_row_for_now(store, zone, config, command, now)]
    else:
        rows = [LabelRow(start, end, end, name) for start, end, name in command.spans]
    if not 0 < len(rows) <= MAX_SPANS:
        raise InputError(f"give 1 to {MAX_SPANS:,} labels at a time")
    for start, end, reach, _ in rows:
        check_span(start, end, now)
        if not (start <= end <= reach and start < reach):
            raise InputError("a label must end after it starts")
    rows = _with_class_names(store, zone, config, rows)
    replaced = {}
    if isinstance(command, LabelSpans):
        if len(rows) == 1:
            start, end = without_slivers(store, zone, *rows[0][:2])
            rows = [LabelRow(start, end, end, rows[0].name)]
        replaced = replaced_s(store, zone, [(start, end, name) for start, end, _, name in rows])
    actions.add_labels(store, action, zone, rows, origin, now)
    text = describe(rows)
    if replaced:
        how = "in place of" if any(row.name for row in rows) else "taking off"
        text += f", {how} {by_class(replaced)}"
    return text + _unread(ZonePast(store, zone, config, store.unwritten()), rows, now)


def _with_class_names(
    store: Store, zone: str, config: ZoneConfig, rows: list[LabelRow]
) -> list[LabelRow]:
    known = {name.casefold(): name for name in config.classes or store.labelled_classes(zone)}
    return [row._replace(name=_class_name(row.name, known, bool(config.classes))) for row in rows]


def _row_for_now(
    store: Store, zone: str, config: ZoneConfig, label: LabelNow, now: float
) -> LabelRow:
    if store.in_doubt:
        raise InputError("the sink's clock is not set yet, so it cannot tell when now is")
    for_s = config.label_s if label.for_s is None else label.for_s
    if not for_s > 0:
        raise InputError("a label must last more than 0 seconds")
    # The label that was running must not come back when a shorter one ends.
    running, running_until = running_label(store, zone, now)
    if running and label.running not in (None, running):
        raise InputError(f"the running label is now {running}, so nothing was done")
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


def _unread(past: ZonePast, rows: list[LabelRow], now: float) -> str:
    """A label that reaches to the present may yet get its readings."""
    over = [Label(start, end, name) for start, end, _, name in rows if name and end <= now]
    unread_s = gaps.unread_s(past, over) if over else 0
    whole_s = sum(end - start for start, end, _, name in rows if name)
    return f"; {unread(unread_s, whole_s)}" if unread_s >= 1 else ""


def _to_undo(store: Store, zone: str, action: int | None) -> int:
    if action is None:
        action = actions.last_labelling(store, zone, but_from=FROM_TOPIC)
    if action is None or not (last := actions.last_giving(store, zone, action)):
        raise InputError(f"{zone} has no such label to undo")
    if last[-1]:
        raise InputError(f"action {action} is already undone")
    return action


def _undo(store: Store, zone: str, action: int, now: float) -> str:
    rows = actions.labels_of(store, zone, action, undone=0)
    text = describe(rows, "took back") + _cut_short(store, zone, action, rows, "stood")
    top = actions.row_at(store, zone, now)
    actions.undo_labels(store, zone, action, now)
    running, until = running_label(store, zone, now)
    if running and top and top[7] == action:
        text += (
            f"; the earlier label {running} is running again, for {spoken_length(until - now)} more"
        )
    return text


def _to_redo(store: Store, zone: str, action: int | None) -> Row:
    """The action's last row. The labels of imported history went with its readings."""
    gone = {imports.label_origin(one.number) for one in imports.log(store) if "undone" in one.state}
    if action is None:
        last = next(
            (row for row in actions.undone_actions(store, zone) if row[5] not in gone), None
        )
    else:
        last = actions.last_giving(store, zone, action)
    if last is None:
        raise InputError(f"{zone} has no such label to redo")
    if not last[-1]:
        raise InputError(f"action {action} is not undone, so there is nothing to redo")
    if last[5] in gone:
        raise InputError(f"action {action} was undone with all of {last[5]}; import that again")
    return last


def _redo(store: Store, site: Site, zone: str, last: Row, now: float) -> str:
    *_, origin, _, action, undone = last
    rows = actions.labels_of(store, zone, action, undone)
    rows = _with_class_names(store, zone, site.zones[zone], rows)
    actions.add_labels(store, action, zone, rows, origin, now)
    return describe(rows, "put back") + _cut_short(store, zone, action, rows, "stands")


def _cut_short(store: Store, zone: str, action: int, rows: list[LabelRow], verb: str) -> str:
    """What an ending or later labels leave of a single label, if that is less than was given."""
    start, end, _, name = rows[0]
    if len(rows) > 1 or not name:
        return ""
    left_s = standing_s(store, zone, action, start, end)
    if end - start - left_s < 1:
        return ""
    return f", of which {spoken_length(left_s) if left_s else 'none'} {verb}"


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
