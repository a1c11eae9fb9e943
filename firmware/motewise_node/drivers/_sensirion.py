"""What Sensirion's parts share: 16-bit words, each followed by a CRC."""

from motewise_node.drivers import Fault


def words(data: bytes) -> "list[int]":
    found = []
    for at in range(0, len(data), 3):
        if _crc(data[at : at + 2]) != data[at + 2]:
            raise Fault("bad checksum")
        found.append(data[at] << 8 | data[at + 1])
    return found


def celsius(word: int) -> float:
    return round(175 * word / 65535 - 45, 2)


def percent(word: int) -> float:
    return round(100 * word / 65535, 2)


def _crc(data: bytes) -> int:
    crc = 0xFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1) ^ 0x131 if crc & 0x80 else crc << 1
    return crc
