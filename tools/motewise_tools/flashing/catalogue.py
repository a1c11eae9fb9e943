"""Finds a driver, and reads what it declares without running it."""

import ast
from pathlib import Path
from typing import Literal

import msgspec

import motewise_node.drivers
from motewise.core.errors import InputError

BUILT_IN = Path(motewise_node.drivers.__file__).parent

Option = bool | int | float | str


class Driver(msgspec.Struct, rename="upper", kw_only=True):
    """The constants that `motewise_node.drivers` describes, and the file that holds them."""

    source: Path
    bus: Literal["i2c", "adc", "input", "wire"]
    channels: list[tuple[str, float, float]]
    addresses: list[int] = []
    options: dict[str, Option] = {}
    min_period_s: float = 0


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("[!_]*.py"))


def find_driver(name: str, folder: Path) -> Driver:
    """A built-in driver, or else the user's `NAME.py` in `folder`."""
    if name in built_in_names():
        return _declared(BUILT_IN / f"{name}.py")
    own = folder / f"{name}.py"
    if not (name.isascii() and name.isidentifier() and name[0] != "_" and own.is_file()):
        raise InputError(
            f"there is no driver {name!r}; choose among {', '.join(built_in_names())}, "
            "or put your own beside the node file"
        )
    return _declared(own)


def parse(source: Path) -> ast.Module:
    try:
        return ast.parse(source.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{source}, line {error.lineno}: {error.msg}") from None


def _declared(source: Path) -> Driver:
    constants: dict[str, object] = {"SOURCE": source}
    body = parse(source).body
    if not any(isinstance(each, ast.ClassDef) and each.name == "Driver" for each in body):
        raise InputError(f"{source} needs a class named Driver")
    for statement in body:
        match statement:
            case ast.Assign([ast.Name(name)], value) if name in Driver.__struct_encode_fields__:
                try:
                    constants.setdefault(name, ast.literal_eval(value))
                except ValueError:
                    raise InputError(f"{source}: {name} must be a plain literal") from None
    try:
        driver = msgspec.convert(constants, Driver)
    except msgspec.ValidationError as error:
        raise InputError(f"{source}: {error}; docs/boards.md shows a driver") from None
    if not driver.channels or (driver.bus == "i2c" and not driver.addresses):
        raise InputError(f"{source} needs CHANNELS and, for I2C, ADDRESSES")
    return driver
