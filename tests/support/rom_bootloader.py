"""Enough of an ESP32's serial bootloader, and of esptool's stub, for esptool to write an image."""

import hashlib
import struct
import zlib

MEM_END, SYNC, READ_REGISTER, SECURITY_INFO = 0x06, 0x08, 0x0A, 0x14
DEFLATE_BEGIN, DEFLATE_DATA, MD5, ERASE_ALL = 0x10, 0x11, 0x13, 0xD0
REGISTERS = {
    0x40001000: 0x00F01D83,  # says that the chip is an ESP32
    0x3FF42080: 0x1640EF,  # the flash memory's id: 4 MB
    0x3FF40014: 347,  # the UART's divider and the clock's calibration, for a 40 MHz crystal
    0x3FF5F06C: 1600 << 7,
    0x3FF5A010: 100,
}


class RomBootloader:
    def __init__(self):
        self.erased = False
        self.written = {}  # offset: bytes
        self._pending = b""
        self._stub_runs = False

    def answer(self, data):
        *packets, self._pending = (self._pending + data).split(b"\xc0")
        replies = [
            reply
            for packet in packets
            if len(packet) >= 8
            for reply in self._run(
                packet.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb")
            )
        ]
        escaped = [r.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc") for r in replies]
        return b"".join(b"\xc0" + reply + b"\xc0" for reply in escaped)

    def _run(self, packet):
        command, body = packet[1], packet[8:]
        if command == SYNC:
            return [self._reply(command, 0x20120707)] * 8
        if command == SECURITY_INFO:  # newer chips have it
            return [self._reply(command, status=b"\x01\x05")]
        if command == READ_REGISTER:
            return [self._reply(command, REGISTERS.get(int.from_bytes(body, "little"), 0))]
        if command == MEM_END:
            reply, self._stub_runs = self._reply(command), True
            return [reply, b"OHAI"]
        if command == MD5:
            offset, size = struct.unpack_from("<II", body)
            digest = hashlib.md5(self.written.get(offset, b"")[:size]).digest()
            return [self._reply(command, data=digest)]
        if command == ERASE_ALL:
            self.erased = True
        elif command == DEFLATE_BEGIN:
            self._offset, self._inflater = struct.unpack_from("<4I", body)[3], zlib.decompressobj()
        elif command == DEFLATE_DATA:
            so_far = self.written.get(self._offset, b"")
            self.written[self._offset] = so_far + self._inflater.decompress(body[16:])
        return [self._reply(command)]

    def _reply(self, command, value=0, data=b"", status=b"\0\0"):
        body = data + status + (b"" if self._stub_runs else b"\0\0")
        return struct.pack("<BBHI", 1, command, len(body), value) + body
