"""Runs the node for good: any crash is noted for the sink, and followed by a reset."""

import io
import json
import sys

import machine

from motewise.core.errors import InputError
from motewise_node.board import Board
from motewise_node.store import FlashStore
from motewise_node.uptime import sleep_ms
from motewise_node.watchdog import Watchdog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CONFIG_FILE = "node.json"
CONFIG_VERSION = 1
DATA_FOLDER = "data"
RESTART_MS = 10_000  # so that a node that keeps crashing can still be reached with Ctrl-C
MAX_CRASH_LENGTH = 160


def run() -> None:
    watchdog = Watchdog()
    board = None
    try:
        board = Board(read_config(), FlashStore(DATA_FOLDER))
        while True:
            watchdog.feed(board.step())
    except KeyboardInterrupt:
        watchdog.relax()
        if board:
            board.node.outbox.spill()
        raise
    except Exception as error:
        if board is None and isinstance(error, InputError):  # a reset would mend nothing
            watchdog.relax()
            print("motewise:", error)
            return
        _restart(board, error, watchdog)


def read_config() -> "dict[str, Any]":
    try:
        with open(CONFIG_FILE) as file:
            config = json.load(file)
        version = config["version"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError("/node.json is missing or damaged; run `motewise flash`")
    if version != CONFIG_VERSION:
        raise InputError("/node.json is for another firmware; run `motewise flash`")
    return config


def _restart(board: "Board | None", error: Exception, watchdog: Watchdog) -> None:
    try:
        if board:
            board.link.switch_off()  # frees memory, in case that is what ran out
        try:
            FlashStore(DATA_FOLDER).save("crash", _explain(error))
        finally:
            if board:
                board.node.outbox.spill()
    except Exception as further:  # nothing may stand in the way of the reset
        print("motewise:", repr(further))
    watchdog.relax()
    sleep_ms(RESTART_MS)
    machine.reset()


def _explain(error: Exception) -> str:
    """Print the traceback, and return the error with the functions that it passed through."""
    text = io.StringIO()
    sys.print_exception(error, text)  # type: ignore[attr-defined]
    print(text.getvalue())
    lines = text.getvalue().split("\n")
    calls = [line.split(", in ")[-1] for line in lines if line.startswith("  File ")]
    return repr(error)[:MAX_CRASH_LENGTH] + " in " + " > ".join(calls[-4:])
