"""Runs a command, and prints its CPU seconds, peak megabytes and wall seconds.

A process inherits the peak memory of the one that starts it, so this small one does the starting.
"""

import os
import sys
import time


def main(command: list[str]) -> int:
    began = time.monotonic()
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(
        os.posix_spawn(command[0], command, os.environ, file_actions=silence), 0
    )
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, time.monotonic() - began)
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
