"""Writes a MicroPython image with esptool."""

import subprocess
import sys
from pathlib import Path

from motewise.core.errors import InputError
from motewise_tools.flashing.profiles import Profile

_IMAGE_MAGIC = b"\xe9"
_CHIP_ID = slice(12, 14)
_PARTITIONS_AT = 0x8000
_PARTITIONS_MAGIC = b"\xaa\x50"


def check_image(image: Path, profile: Profile) -> None:
    """Refuse a file that would leave the board erased and unable to start."""
    from esptool.targets import CHIP_DEFS  # slow to import, and seldom needed

    table_at = _PARTITIONS_AT - profile.flash_offset
    with image.open("rb") as file:
        head = file.read(table_at + len(_PARTITIONS_MAGIC))
    mend = f"download the .bin of {profile.image} from micropython.org"
    if not head.startswith(_IMAGE_MAGIC):
        raise InputError(f"{image} is not an ESP32 image; {mend}")
    if int.from_bytes(head[_CHIP_ID], "little") != CHIP_DEFS[profile.chip].IMAGE_CHIP_ID:
        raise InputError(f"{image} is for another chip than the {profile.chip}; {mend}")
    if head[table_at:] != _PARTITIONS_MAGIC:
        raise InputError(f"{image} has no partition table, as an .app-bin has none; {mend}")


def write_image(image: Path, profile: Profile, port: str) -> None:
    """Erase the board and write `image`. esptool checks the chip first, and shows its progress."""
    command = [sys.executable, "-m", "esptool", "--chip", profile.chip, "--port", port]
    command += ["--baud", "460800", "write-flash", "--erase-all"]
    command += [hex(profile.flash_offset), str(image.absolute())]
    if subprocess.run(command, stdout=sys.__stderr__).returncode:
        raise InputError(
            "esptool did not write the image, for the reason above. If it could not connect, "
            "hold the board's BOOT button while you plug it in, and try again"
        )
