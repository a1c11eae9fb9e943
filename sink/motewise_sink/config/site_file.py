"""Read a site's TOML file and its secrets, with errors that name the field and the mend."""

import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from motewise.core.errors import InputError
from motewise_sink.config.schema import VERSION, Section, Site, ZoneConfig

FILE_NAME = "site.toml"
MAX_FILE_BYTES = 8 << 20

_TOML_WORDS = {
    " | null": "",
    "`float`": "a number",
    "`int`": "a whole number",
    "`str`": "text in quotes",
    "`bool`": "true or false",
    "`array`": "a list in [ ]",
    "`object`": "a table",
    "Object missing required field": "add the setting",
}

_S = TypeVar("_S", bound=Section)


def find_site(path: Path) -> Path:
    """The file that `path` names: itself, or the site file of a folder."""
    file = path / FILE_NAME if path.is_dir() else path
    if not file.is_file():
        raise InputError(f"there is no site at {file}; `motewise init` writes one")
    return file


def load_site(path: Path) -> Site:
    """Read a site from its file or folder. Every path in the result is absolute."""
    file = find_site(path)
    if file.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{file} is over {MAX_FILE_BYTES >> 20} MB, too large for a site file")
    try:
        return site_of(tomllib.loads(file.read_text("utf-8-sig")), file.parent.absolute())
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {error}") from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def check_private(path: Path) -> None:
    """Refuse a secret that anyone but its owner can read."""
    if not path.is_file():
        raise InputError(f"the site names {path}, which is not a file")
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise InputError(f"{path} holds a secret but is open to others; run: chmod 600 {path}")


def read_secret(path: Path) -> str:
    check_private(path)
    try:
        return path.read_text("utf-8-sig").strip("\r\n")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def site_of(tables: dict[str, Any], folder: Path) -> Site:
    version = tables.get("version", VERSION)
    if version != VERSION:
        raise InputError(f"version is {version!r}, but this Motewise reads {VERSION}; upgrade it")
    if isinstance(tables.get("zones"), dict):
        # One by one, because msgspec leaves the keys of a dict out of its messages.
        for name, zone in tables["zones"].items():
            section_of(zone, ZoneConfig, folder, f"zones.{name}")
    site = section_of(tables, Site, folder, "")
    site.store.path = folder / site.store.path
    return site


def section_of(table: Any, kind: type[_S], folder: Path, where: str) -> _S:
    def path(_: type, value: Any) -> Path:
        if not isinstance(value, str):
            raise TypeError("Expected a path in quotes")
        return folder / os.path.expanduser(value)

    try:
        return msgspec.convert(table, kind, dec_hook=path)
    except msgspec.ValidationError as error:
        problem, _, inner = str(error).partition(" - at `$")
        inner = inner.rstrip("`")
        place = (where + inner).lstrip(".")
        raise InputError((place and place + ": ") + _reword(problem, kind, inner)) from None


def _reword(problem: str, kind: type[Section], inner: str) -> str:
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem):
        known = [field.name for field in _type_at(kind, inner).fields]
        close = difflib.get_close_matches(unknown[1], known, 1)
        mend = f"did you mean {close[0]}?" if close else f"choose among {', '.join(known)}"
        return f"unknown setting {unknown[1]}; {mend}"
    if problem.startswith("Invalid enum value"):
        return "choose among " + ", ".join(_type_at(kind, inner).values)
    for ours, theirs in _TOML_WORDS.items():
        problem = problem.replace(ours, theirs)
    return problem


def _type_at(kind: type[Section], inner: str) -> Any:
    """msgspec's description of the field at a place such as `.devices[0].kind`."""
    info: Any = msgspec.inspect.type_info(kind)
    for name in re.findall(r"\.(\w+)", inner):
        info = next(field.type for field in info.fields if field.name == name)
        info = getattr(info, "types", [info])[0]  # optional
        info = getattr(info, "item_type", info)  # list
    return info
