"""Mosquitto's settings, passwords and topic rights, from the embedded broker's logins."""

import getpass
import hashlib
import re
import secrets
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

from motewise_sink.config import BrokerConfig
from motewise_sink.config.rights import Login, Rights
from motewise_sink.runtime.broker import MAX_PACKET_BYTES
from motewise_tools.site.setup.files import Plan, template, text_of

SALT_BYTES = 12  # Mosquitto 2.0 takes no other length
ITERATIONS = 101  # its own default; the passwords are random, so more would add nothing


def plan_mosquitto(
    plan: Plan, folder: Path, broker: BrokerConfig, logins: Mapping[str, Login]
) -> Path:
    """Returns the path of the settings."""
    passwords, acl = text_of(folder / "passwords"), text_of(folder / "acl")
    hashed = {line.partition(":")[0] for line in passwords.splitlines()}
    listed = set(re.findall(r"(?m)^\s*user\s+(\S+)", acl))
    hashes = [_hash_line(u, login.password) for u, login in logins.items() if u not in hashed]
    blocks = [_acl_block(u, login.rights) for u, login in logins.items() if u not in listed]
    plan.extend(folder / "passwords", _followed_by(passwords, hashes), private=True)
    plan.extend(folder / "acl", _followed_by(acl, blocks), private=True)
    settings = template(
        "mosquitto.conf",
        user=getpass.getuser(),
        port=broker.tcp_port,
        listen=broker.listen,
        folder=folder,
        max_packet_size=MAX_PACKET_BYTES,
    )
    plan.create(folder / "mosquitto.conf", settings)
    return folder / "mosquitto.conf"


def _followed_by(text: str, more: list[str]) -> str:
    unended = more and text and not text.endswith("\n")
    return text + ("\n" if unended else "") + "".join(more)


def _hash_line(user: str, password: str) -> str:
    salt = secrets.token_bytes(SALT_BYTES)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, ITERATIONS)
    return f"{user}:$7${ITERATIONS}${b64encode(salt).decode()}${b64encode(digest).decode()}\n"


def _acl_block(user: str, rights: Rights) -> str:
    # Mosquitto stops at the first line that grants, and denials must come before it.
    kinds = {"deny": rights.deny, "read": rights.read, "write": rights.write}
    lines = [f"topic {kind} {topic}\n" for kind, topics in kinds.items() for topic in topics]
    return f"user {user}\n{''.join(lines)}\n"
