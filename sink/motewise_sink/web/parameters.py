"""What a client may send, beside commands."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from starlette.requests import Request

from motewise.core.errors import InputError
from motewise_sink.messages import Millis

MAX_COLUMNS = 600
MAX_WINDOW_DAYS = 92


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


FLIP = msgspec.json.Decoder(Flip)


def window(request: Request) -> Window:
    try:
        return msgspec.convert(dict(request.query_params), Window, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None
