"""The files of a Mosquitto that runs apart from the sink. The user's edits to them are kept."""

import getpass
import re
from collections.abc import Mapping
from pathlib import Path

from motewise_sink.config import BrokerConfig
from motewise_sink.config.mosquitto import acl_block, password_line, settings
from motewise_sink.config.rights import Login
from motewise_tools.site.setup.files import Plan, text_of

HEAD = """\
# For a Mosquitto 2 that runs apart from the sink, as it must for TLS. Run it with `mosquitto -c`
# and this file, or by the unit in ../systemd, and set broker.host in ../site.toml.
# With no broker.host, the sink runs its own Mosquitto and reads nothing in this folder.

"""


def plan_mosquitto(
    plan: Plan, folder: Path, broker: BrokerConfig, logins: Mapping[str, Login]
) -> Path:
    """Returns the path of the settings."""
    passwords, acl = text_of(folder / "passwords"), text_of(folder / "acl")
    hashed = {line.partition(":")[0] for line in passwords.splitlines()}
    listed = set(re.findall(r"(?m)^\s*user\s+(\S+)", acl))
    hashes = [password_line(u, login.password) for u, login in logins.items() if u not in hashed]
    blocks = [acl_block(u, login.rights) for u, login in logins.items() if u not in listed]
    plan.extend(folder / "passwords", _followed_by(passwords, hashes), private=True)
    plan.extend(folder / "acl", _followed_by(acl, blocks), private=True)
    text = settings(broker.listen, broker.tcp_port, str(folder), getpass.getuser())
    plan.create(folder / "mosquitto.conf", HEAD + text)
    return folder / "mosquitto.conf"


def _followed_by(text: str, more: list[str]) -> str:
    unended = more and text and not text.endswith("\n")
    return text + ("\n" if unended else "") + "".join(more)
