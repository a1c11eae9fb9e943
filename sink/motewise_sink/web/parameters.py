"""What a client may send, beside commands."""

from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct
from starlette.requests import Request

from motewise.core.errors import InputError
from motewise_sink.messages import LAST_TIME

MAX_COLUMNS = 600
MAX_WINDOW_DAYS = 92


class Flip(Struct, forbid_unknown_fields=True):
    name: str
    alive: bool


class Stretch(Struct, forbid_unknown_fields=True):
    start: int
    end: int

    def __post_init__(self) -> None:
        if not (0 <= self.start < LAST_TIME and 0 <= self.end < LAST_TIME):
            raise ValueError(
                "a time is before 1970 or far in the future; check its unit and its year"
            )
        if self.end <= self.start:
            raise ValueError("end must come after start")


class Window(Stretch):
    columns: Annotated[int, Meta(ge=1, le=MAX_COLUMNS)] = 240

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.end - self.start > MAX_WINDOW_DAYS * 86_400_000:
            raise ValueError(f"end must come after start, by at most {MAX_WINDOW_DAYS} days")


_T = TypeVar("_T", bound=Stretch)

FLIP = msgspec.json.Decoder(Flip)


def query(request: Request, kind: type[_T]) -> _T:
    try:
        return msgspec.convert(dict(request.query_params), kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None
