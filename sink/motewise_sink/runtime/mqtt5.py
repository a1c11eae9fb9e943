"""Lets MQTT 5 clients use the embedded broker, whose packet library knows only 3.1.1.

Home Assistant connects with nothing older. The versions differ mainly in lists of properties,
which are cut from incoming packets and added to outgoing ones. Only subscription identifiers are
honoured, as Home Assistant sorts its messages by them. Section numbers are those of MQTT 5.0.
"""

import asyncio
import secrets
from contextlib import suppress
from io import BytesIO

from paho.mqtt.matcher import MQTTMatcher
from paho.mqtt.packettypes import PacketTypes as Kind
from paho.mqtt.properties import Properties, VariableByteIntegers

_PROTOCOL_5, _PROTOCOL_311 = b"\0\4MQTT\5", b"\0\4MQTT\4"
_CLEAN_START, _WILL = 0x02, 0x04  # flags of CONNECT
_PUBLISH_QOS, _OPTIONS_QOS = 0x06, 0x03
_SUBSCRIPTION_ID, _USER_PROPERTY = b"\x0b", b"\x26"
_NO_PROPERTIES = b"\0"
_CONNACK_REASONS = (0x00, 0x84, 0x85, 0x88, 0x86, 0x87)  # by 3.1.1's return code
_FIRST_FAILURE = 0x80
_NUMBER_BYTES = 4

_number = VariableByteIntegers.encode


class _Fields(BytesIO):
    """The data types of section 1.5. A packet that is too short raises EOFError."""

    def take(self, count: int) -> bytes:
        if len(data := self.read(count)) < count:
            raise EOFError
        return data

    def number(self) -> int:
        value = 0
        for place in range(_NUMBER_BYTES):
            [byte] = self.take(1)
            value |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                return value
        raise EOFError

    def string(self) -> bytes:
        return self.take(int.from_bytes(self.take(2)))

    def properties(self) -> "_Fields":
        return _Fields(self.take(self.number()))

    @property
    def has_more(self) -> bool:
        return self.tell() < len(self.getbuffer())


def _string(data: bytes) -> bytes:
    return len(data).to_bytes(2) + data


def _packet(first: int, body: bytes) -> bytes:
    return bytes([first]) + _number(len(body)) + body


class Interpreter:
    """Stands between one client and the broker. A client of 3.1.1 passes through unchanged."""

    def __init__(self, source: asyncio.StreamReader, max_bytes: int, max_unreleased: int) -> None:
        self._source = source
        self._max_bytes = max_bytes
        self._max_unreleased = max_unreleased
        self._ahead = bytearray()
        self._is_5: bool | None = None  # until its first packet
        self._assigned_id: str | None = None
        self._ids = MQTTMatcher()  # of the subscriptions; 0 for none
        self._asked: dict[bytes, tuple[list[str], int]] = {}  # filters and their id, by packet

    async def readexactly(self, count: int) -> bytes:
        if self._is_5 is False and not self._ahead:
            return await self._source.readexactly(count)
        while len(self._ahead) < count:
            first, body = await self._read_packet()
            if self._is_5 is None:
                self._is_5 = body.startswith(_PROTOCOL_5)
            self._ahead += _packet(first, self._to_311(first, body) if self._is_5 else body)
        data = bytes(self._ahead[:count])
        del self._ahead[:count]
        return data

    def feed_eof(self) -> None:
        self._source.feed_eof()

    def outgoing(self, packet: bytes) -> bytes:
        """One whole packet of 3.1.1, in the client's version."""
        if not self._is_5:
            return packet
        fields = _Fields(packet[1:])
        fields.number()
        return _packet(packet[0], self._to_5(packet[0] >> 4, fields))

    async def _read_packet(self) -> tuple[int, bytes]:
        head = await self._source.readexactly(2)
        while head[-1] >= 0x80 and len(head) <= _NUMBER_BYTES:
            head += await self._source.readexactly(1)
        if (size := _Fields(head[1:]).number()) > self._max_bytes:
            raise ConnectionAbortedError("a packet is too long")
        return head[0], await self._source.readexactly(size)

    def _to_311(self, first: int, body: bytes) -> bytes:
        fields = _Fields(body)
        match first >> 4:
            case Kind.CONNECT:
                return self._connect(fields)
            case Kind.PUBLISH:
                head = _string(fields.string()) + fields.take(2 if first & _PUBLISH_QOS else 0)
                fields.properties()
                return head + fields.read()
            case Kind.SUBSCRIBE | Kind.UNSUBSCRIBE as kind:
                return self._filters(fields, has_options=kind == Kind.SUBSCRIBE)
            case Kind.PUBACK | Kind.PUBREC | Kind.PUBREL | Kind.PUBCOMP:
                return fields.take(2)
            case Kind.PINGREQ | Kind.DISCONNECT if not any(body[:1]):
                return b""
        raise EOFError  # a goodbye with any reason but 0 leaves the will, as a broken link does

    def _connect(self, fields: _Fields) -> bytes:
        fields.take(len(_PROTOCOL_5))
        [flags], keep_alive = fields.take(1), fields.take(2)
        fields.properties()
        if not (client_id := fields.string()):
            self._assigned_id = secrets.token_hex(11)
            client_id = self._assigned_id.encode()
        if flags & _WILL:
            fields.properties()
        head = _PROTOCOL_311 + bytes([flags | _CLEAN_START]) + keep_alive
        return head + _string(client_id) + fields.read()

    def _filters(self, fields: _Fields, has_options: bool) -> bytes:
        packet_id, properties = fields.take(2), fields.properties()
        identifier = 0
        while kind := properties.read(1):
            if kind == _SUBSCRIPTION_ID:
                identifier = properties.number()
            elif kind == _USER_PROPERTY:
                properties.string(), properties.string()
            else:
                raise EOFError
        filters, parts = [], [packet_id]
        while fields.has_more:
            pattern = fields.string()
            filters.append(pattern.decode(errors="replace"))
            options = bytes(byte & _OPTIONS_QOS for byte in fields.take(has_options))
            parts.append(_string(pattern) + options)
        self._asked[packet_id] = filters, identifier
        return b"".join(parts)

    def _to_5(self, kind: int, fields: _Fields) -> bytes:
        match kind:
            case Kind.CONNACK:
                flags, code = fields.take(2)
                return bytes([flags, _CONNACK_REASONS[code]]) + self._terms()
            case Kind.PUBLISH:  # always at QoS 0, so with no packet id
                topic = fields.string()
                ids = set(self._ids.iter_match(topic.decode())) - {0}
                found = b"".join(_SUBSCRIPTION_ID + _number(each) for each in sorted(ids))
                return _string(topic) + _number(len(found)) + found + fields.read()
            case Kind.SUBACK:
                packet_id, codes = fields.take(2), fields.read()
                filters, identifier = self._asked.pop(packet_id, ([], 0))
                for pattern, code in zip(filters, codes, strict=False):
                    if code < _FIRST_FAILURE:
                        self._ids[pattern] = identifier
                return packet_id + _NO_PROPERTIES + codes
            case Kind.UNSUBACK:
                packet_id = fields.take(2)
                filters, _ = self._asked.pop(packet_id, ([], 0))
                for pattern in filters:
                    with suppress(KeyError):
                        del self._ids[pattern]
                return packet_id + _NO_PROPERTIES + bytes(len(filters))
        return fields.read()

    def _terms(self) -> bytes:
        """What the broker does not offer, of what a client may otherwise assume (3.2.2.3)."""
        terms = Properties(Kind.CONNACK)
        terms.SessionExpiryInterval = terms.SharedSubscriptionAvailable = 0
        terms.MaximumPacketSize, terms.ReceiveMaximum = self._max_bytes, self._max_unreleased
        if self._assigned_id:
            terms.AssignedClientIdentifier = self._assigned_id
        return bytes(terms.pack())
