"""Non-blocking TCP for the wasm build, which has none.

A worker thread owns the Node socket, because Node's own loop stands still while Python runs.
"""

import binascii
import errno

import js

AF_INET = 2
_OPEN = js.Function(
    "host",
    "port",
    """
    const threads = process.getBuiltinModule("node:worker_threads");
    const { port1, port2 } = new threads.MessageChannel();
    new threads.Worker(`
        const [host, port, line] = require("node:worker_threads").workerData;
        const socket = require("node:net").connect(port, host).on("error", () => {});
        socket.on("data", (data) => line.postMessage(data.toString("hex")));
        socket.on("close", () => { line.postMessage(""); line.close(); });
        line.on("message", (hex) => (hex ? socket.write(hex, "hex") : socket.end()));
    `, { eval: true, workerData: [host, port, port2], transferList: [port2] }).unref();
    return {
        send: (hex) => port1.postMessage(hex),
        take: () => threads.receiveMessageOnPort(port1)?.message ?? false,
    };
    """,
)


def getaddrinfo(host, port, family=0):
    return [(AF_INET, 1, 0, "", (host, port))]


class socket:
    _arrived = b""

    def setblocking(self, blocking):
        assert not blocking

    def connect(self, address):
        self._line = _OPEN(*address)
        raise OSError(errno.EINPROGRESS)

    def write(self, data):
        self._line.send(binascii.hexlify(data).decode())
        return len(data)

    def read(self, count):
        if not self._arrived:
            text = self._line.take()
            if text is False:
                return None
            self._arrived = binascii.unhexlify(text)
        data, self._arrived = self._arrived[:count], self._arrived[count:]
        return data

    def close(self):
        self._line.send("")
