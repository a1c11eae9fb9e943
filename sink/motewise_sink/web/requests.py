"""What a client may send. A misspelt key is refused, lest it change what a command means."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from starlette.requests import Request

from motewise.core.errors import InputError
from motewise_sink.labels.commands import Command, LabelNow, LabelSpans, Rollback, Undo
from motewise_sink.messages import Count, Millis, Name

MAX_COLUMNS = 600
MAX_WINDOW_DAYS = 92


class _Order(Struct, tag_field="do", kw_only=True, forbid_unknown_fields=True):
    id: Name | None = None  # an order that is sent again under the same id is carried out once


class _Now(_Order, tag="now"):
    name: str | None = msgspec.field(name="class")
    for_ms: Millis | None = None

    def command(self) -> Command:
        return LabelNow(self.name, None if self.for_ms is None else self.for_ms / 1000)


class _Label(_Order, tag="label"):
    name: str | None = msgspec.field(name="class")
    start: Millis
    end: Millis

    def command(self) -> Command:
        return LabelSpans([(self.start / 1000, self.end / 1000, self.name)])


class _Undo(_Order, tag="undo"):
    action: Count | None = None

    def command(self) -> Command:
        return Undo(self.action)


class _Rollback(_Order, tag="rollback"):
    version: Count | None = None

    def command(self) -> Command:
        return Rollback(self.version)


class Flip(Struct, forbid_unknown_fields=True):
    name: str
    alive: bool


class Window(Struct, forbid_unknown_fields=True):
    start: Millis
    end: Millis
    columns: Annotated[int, Meta(ge=1, le=MAX_COLUMNS)] = 240

    def __post_init__(self) -> None:
        if not 0 < self.end - self.start <= MAX_WINDOW_DAYS * 86_400_000:
            raise ValueError(f"end must come after start, by at most {MAX_WINDOW_DAYS} days")


ORDER = msgspec.json.Decoder(_Now | _Label | _Undo | _Rollback)
FLIP = msgspec.json.Decoder(Flip)


def window(request: Request) -> Window:
    try:
        return msgspec.convert(dict(request.query_params), Window, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None
