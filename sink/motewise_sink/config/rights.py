"""Who may use which topics. The embedded broker and Mosquitto's ACL file both follow this."""

import tomllib
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from paho.mqtt.client import topic_matches_sub

from motewise.core import protocol
from motewise.core.errors import InputError
from motewise_sink.config.schema import check_name
from motewise_sink.config.site_file import read_secret

VERSION = 1

# No node's name has a dot, so no node can come by these rights.
SINK = "motewise.sink"
HOME_ASSISTANT = "motewise.home-assistant"
DEVICES = "motewise.devices"
SERVICES = (SINK, HOME_ASSISTANT, DEVICES)


class Rights(NamedTuple):
    """Topic filters. `deny` overrules both of the others, as it does in Mosquitto."""

    read: tuple[str, ...] = ("#",)
    write: tuple[str, ...] = ("#",)
    deny: tuple[str, ...] = ()

    def may_read(self, topic: str) -> bool:
        return _matches(topic, self.read) and not _matches(topic, self.deny)

    def may_write(self, topic: str) -> bool:
        return _matches(topic, self.write) and not _matches(topic, self.deny)


class Login(NamedTuple):
    password: str
    rights: Rights


class _LoginsFile(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    passwords: dict[str, str]


def rights_of(user: str, root: str = protocol.ROOT) -> Rights:
    """Any user but the three services is a node, and has that node's topics alone."""
    if user == SINK:
        return Rights()
    if user == HOME_ASSISTANT:
        return Rights(deny=(f"{root}/node/#",))
    if user == DEVICES:
        return Rights(deny=(f"{root}/#",))
    check_name(user, "login")
    return Rights((protocol.down_topic(root, user, "+"),), (protocol.up_topic(root, user, "+"),))


def read_logins(path: Path, root: str = protocol.ROOT) -> dict[str, Login]:
    """The logins of a site's logins file, by user name."""
    text = read_secret(path)
    try:
        tables = tomllib.loads(text)
        if tables.get("version") != VERSION:
            raise InputError(f"this Motewise reads logins of version = {VERSION} only")
        passwords = msgspec.convert(tables, _LoginsFile).passwords
        if empty := [user for user, password in passwords.items() if not password]:
            raise InputError(f"the password of {empty[0]} is empty")
        return {user: Login(word, rights_of(user, root)) for user, word in passwords.items()}
    except (tomllib.TOMLDecodeError, RecursionError, msgspec.ValidationError, InputError) as error:
        raise InputError(f"{path}: {error}") from None


@lru_cache(maxsize=1 << 15)
def _matches(topic: str, filters: tuple[str, ...]) -> bool:
    return any(topic_matches_sub(pattern, topic) for pattern in filters)
