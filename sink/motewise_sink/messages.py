"""The messages of docs/formats.md, and decoding within limits."""

import re
from contextlib import suppress
from itertools import accumulate
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct

from motewise.core import protocol
from motewise.core.errors import InputError
from motewise.stream.settings import Reading
from motewise.stream.states import MAX_READING

MAX_OUTSIDE_BYTES = 65536  # a message of another maker's device
MAX_DEPTH = 16

Name = Annotated[str, Meta(min_length=1, max_length=protocol.MAX_NAME_LENGTH)]
Count = Annotated[int, Meta(ge=0, lt=1 << 53)]
LAST_TIME = 1 << 47
Millis = Annotated[int, Meta(ge=0, lt=LAST_TIME)]
Value = Annotated[float, Meta(ge=-MAX_READING, le=MAX_READING)]
Readings = dict[str, Reading]

_T = TypeVar("_T")


class Message(NamedTuple):
    """Something to publish."""

    topic: str
    payload: bytes
    retain: bool = False


class Refused(InputError):
    """A message that is dropped. `counter` is where it is counted."""

    def __init__(self, counter: str, cause: str) -> None:
        super().__init__(cause)
        self.counter = counter


class _Versioned(Struct):
    v: Count


class Frame(Struct, omit_defaults=True, gc=False):
    v: Literal[1]
    boot: Count
    seq: Count
    up: Millis
    r: Annotated[dict[Name, Value | None], Meta(max_length=protocol.MAX_CHANNELS)]
    t: Millis | None = None
    why: dict[str, str] | None = None
    est: dict[str, tuple[float | None, float | None]] | None = None
    model: Count | None = None
    m: (
        Annotated[
            dict[Name, Annotated[float, Meta(ge=0, le=1.001)]],
            Meta(max_length=protocol.MAX_CLASSES),
        ]
        | None
    ) = None


class Health(Struct, omit_defaults=True):
    v: Literal[1]
    boot: Count
    up: Millis
    period_ms: Annotated[int, Meta(gt=0, lt=1 << 32)] | None = None
    channels: Annotated[list[Name], Meta(max_length=protocol.MAX_CHANNELS)] | None = None
    named: Annotated[list[tuple[str, str]], Meta(max_length=protocol.MAX_CHANNELS)] | None = None
    batch_ms: Annotated[int, Meta(ge=0, lt=1 << 32)] | None = None
    model: Count | None = None
    max_model: Count | None = None
    refused: tuple[Count, str] | None = None
    outbox: Count | None = None
    dropped: Count | None = None
    lost: list[tuple[Count, Count, Count]] | None = None
    rssi: int | None = None
    heap: Count | None = None
    system_heap: Count | None = None
    first_system_heap: Count | None = None
    reset: str | None = None
    crash: str | None = None
    firmware: str | None = None
    micropython: str | None = None
    maths: str | None = None
    key_id: str | None = None
    flashed_ms: Count | None = None
    trial: bool = False
    failed: tuple[Count, str] | None = None


class Fetch(Struct):
    v: Literal[1]
    offset: Count
    model: Count | None = None
    update: Count | None = None
    size: Annotated[int, Meta(ge=1)] = protocol.CHUNK_BYTES

    def __post_init__(self) -> None:
        if (self.model is None) == (self.update is None):
            raise ValueError("a fetch names either a model or an update")


class Ack(Struct):
    v: Literal[1]
    boot: Count
    seqs: Annotated[list[tuple[Count, Count]], Meta(max_length=protocol.MAX_ACK_RANGES)]


encode = msgspec.json.Encoder(enc_hook=float).encode  # the hook takes numpy's numbers

FRAME = msgspec.json.Decoder(Frame)
HEALTH = msgspec.json.Decoder(Health)
FETCH = msgspec.json.Decoder(Fetch)
ACK = msgspec.json.Decoder(Ack)
ANYTHING = msgspec.json.Decoder()
_VERSIONED = msgspec.json.Decoder(_Versioned)

_STRING = re.compile(rb'"(?:[^"\\]|\\.)*+"?', re.DOTALL)
_STEP = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in _STEP)


def envelope(**fields: Any) -> bytes:
    """A message with its version, leaving out the fields that are None."""
    return encode({"v": protocol.VERSION} | {k: v for k, v in fields.items() if v is not None})


def millis(seconds: float) -> int:
    return round(seconds * 1000)


def seconds(millis: int) -> float:
    """Of any whole number, so that its range can be refused in plain words."""
    return max(-(1 << 53), min(millis, 1 << 53)) / 1000


def decode(decoder: "msgspec.json.Decoder[_T]", payload: bytes) -> _T:
    """Decode JSON, or raise Refused."""
    if len(payload.translate(None, _NOT_BRACKETS)) > MAX_DEPTH and _depth(payload) > MAX_DEPTH:
        raise Refused("malformed", f"nested more than {MAX_DEPTH} deep")
    try:
        return decoder.decode(payload)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        cause = str(error)[:200]
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        if (version := _VERSIONED.decode(payload).v) != protocol.VERSION:
            raise Refused("other_version", f"it has version {version}; we read {protocol.VERSION}")
    raise Refused("malformed", cause)


def text(payload: bytes) -> str:
    try:
        return payload.decode().strip()
    except UnicodeDecodeError:
        raise Refused("malformed", "not UTF-8 text") from None


def _depth(payload: bytes) -> int:
    brackets = _STRING.sub(b"", payload).translate(None, _NOT_BRACKETS)
    return max(accumulate(map(_STEP.__getitem__, brackets)), default=0)
