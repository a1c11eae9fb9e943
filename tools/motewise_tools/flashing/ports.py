"""Finds the serial port of the one board that is plugged in."""

from serial.tools import list_ports

from motewise.core.errors import InputError

# Espressif's own USB, and the makers of the serial bridges on its boards.
USB_VENDORS = {0x303A, 0x10C4, 0x1A86, 0x0403}


def find_port() -> str:
    ports = sorted(port for port in list_ports.comports() if port.vid in USB_VENDORS)
    if not ports:
        raise InputError(
            "no board is plugged in. Some USB cables only charge, so try another; "
            "or name the port with --port"
        )
    if len(ports) > 1:
        listed = "".join(f"\n  {port.device}  {port.description}" for port in ports)
        raise InputError(f"several ports could be the board; name one with --port:{listed}")
    return ports[0].device
