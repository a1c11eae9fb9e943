"""The least that a paho program can do. `HOST PORT COUNT`: print the CPU time for COUNT frames."""

import sys
import time
from typing import Any

from paho.mqtt import client as mqtt


def main(host: str, port: int, count: int) -> None:
    received, began = 0, 0.0

    def subscribed(*_: Any) -> None:
        nonlocal began
        print("ready", flush=True)
        began = time.process_time()

    def take(*_: Any) -> None:
        nonlocal received
        received += 1
        if received == count:
            print(time.process_time() - began, flush=True)
            client.disconnect()

    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.on_subscribe, client.on_message = subscribed, take
    client.connect(host, port)
    client.subscribe("+/node/+/up/frame")
    client.loop_forever()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
