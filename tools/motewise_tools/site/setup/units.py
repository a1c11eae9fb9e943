"""systemd units for the sink and for the site's Mosquitto."""

import getpass
import re
import sys
from pathlib import Path

from motewise_sink.runtime.mosquitto import find_mosquitto
from motewise_tools.site.setup.files import Plan, template

SINK, MOSQUITTO = "motewise", "motewise-mosquitto"


def plan_units(plan: Plan, site_file: Path, mosquitto_conf: Path) -> None:
    sink = [sys.executable, "-m", "motewise_tools", "sink", site_file]
    mosquitto = [find_mosquitto() or "/usr/sbin/mosquitto", "-c", mosquitto_conf]
    for name, description, command, after in (
        (SINK, "Motewise sink", sink, f" {MOSQUITTO}.service"),
        (MOSQUITTO, "Mosquitto for Motewise", mosquitto, ""),
    ):
        unit = template(
            "unit.service",
            name=name,
            description=description,
            after=after,
            user=getpass.getuser(),
            command=" ".join(_quoted(str(word)) for word in command),
        )
        plan.create(site_file.parent / "systemd" / f"{name}.service", unit)


def _quoted(word: str) -> str:
    """systemd expands % and $ even inside quotes, unless they are doubled."""
    return '"' + re.sub(r"[%$]", r"\g<0>\g<0>", re.sub(r'["\\]', r"\\\g<0>", word)) + '"'
