"""Commands as JSON: one schema, for the MQTT topics and the API. docs/formats.md describes it."""

from typing import Literal

import msgspec
from msgspec import Struct

from motewise_sink import messages
from motewise_sink.labels.commands import Command, LabelNow, LabelSpans, Redo, Rollback, Undo
from motewise_sink.messages import Count, Name, Refused, decode, seconds


class _Request(Struct, tag_field="do", kw_only=True):
    v: Literal[1] = 1
    id: Name | None = None  # a request that is sent again under the same id is carried out once


class _Now(_Request, tag="now"):
    name: str | None = msgspec.field(name="class")
    for_ms: int | None = None
    running: str | None = None

    def command(self) -> Command:
        for_s = None if self.for_ms is None else seconds(self.for_ms)
        return LabelNow(self.name, for_s, self.running)


class _Label(_Request, tag="label"):
    name: str | None = msgspec.field(name="class")
    start: int
    end: int

    def command(self) -> Command:
        return LabelSpans([(seconds(self.start), seconds(self.end), self.name)])


class _Undo(_Request, tag="undo"):
    action: Count | None = None

    def command(self) -> Command:
        return Undo(self.action)


class _Redo(_Request, tag="redo"):
    action: Count | None = None

    def command(self) -> Command:
        return Redo(self.action)


class _Rollback(_Request, tag="rollback"):
    version: Count | None = None

    def command(self) -> Command:
        return Rollback(self.version)


class _Id(Struct):
    id: Name | None = None


_ID = msgspec.json.Decoder(_Id)
_NOW = msgspec.json.Decoder(_Now)
_TIMELESS = msgspec.json.Decoder(_Label | _Undo | _Redo | _Rollback)  # the same at any time
_ANY = msgspec.json.Decoder(_Now | _Label | _Undo | _Redo | _Rollback)


def request_id(payload: bytes) -> str | None:
    """It can be read from a request that is otherwise bad, so that the refusal can name it."""
    return decode(_ID, payload).id if _is_json(payload) else None


def from_label_topic(payload: bytes) -> Command:
    if not _is_json(payload):
        return LabelNow(messages.text(payload))
    command = decode(_NOW, payload).command()
    _require(payload, "v")
    return command


def from_command_topic(payload: bytes) -> Command:
    command = decode(_TIMELESS, payload).command()
    _require(payload, "v", "id")  # the broker may deliver it twice
    return command


def from_api(body: bytes) -> Command:
    """A misspelt key is refused, lest it change what the command means."""
    request = decode(_ANY, body)
    known = {"do", *(field.encode_name for field in msgspec.structs.fields(request))}
    if unknown := sorted(decode(messages.ANYTHING, body).keys() - known):
        raise Refused("malformed", f"unknown field `{unknown[0][:80]}`")
    return request.command()


def _is_json(payload: bytes) -> bool:
    return payload.lstrip().startswith(b"{")


def _require(payload: bytes, *keys: str) -> None:
    fields = decode(messages.ANYTHING, payload)
    for key in keys:
        if fields.get(key) is None:
            raise Refused("malformed", f"missing required field `{key}`")
