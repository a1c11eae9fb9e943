"""Notes a crash for the sink, and resets. It is small, so that it loads where the rest does not."""

import io
import sys

import machine

from motewise_node.store import FOLDER, FlashStore
from motewise_node.uptime import sleep_ms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

RESTART_MS = 10_000  # so that a node that keeps crashing can still be reached with Ctrl-C
MAX_CRASH_LENGTH = 160


def restart(error: Exception, first: "tuple[Callable[[], None], ...]" = ()) -> None:
    """`first` are steps to take before the note is written."""
    for step in first + (lambda: FlashStore(FOLDER).save("crash", _explain(error)),):
        try:
            step()
        except Exception as further:  # nothing may stand in the way of the reset
            print("motewise:", repr(further))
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
