"""Training in a process of its own, so that answers never wait for it.

Jobs and outcomes cross its standard streams as MessagePack. It ends as soon as its input closes,
so a sink that is killed leaves none behind.
"""

import os
import signal
import subprocess
import sys
import threading
import traceback
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO

import msgspec

from motewise.stream.results import Outcome
from motewise_sink.gateway.training import Job, OutOfMemory, run
from motewise_sink.store import StoreReader

IDLE_S = 60  # then it ends, and gives its memory back
JOB_TIMEOUT_S = 3600
LEAST_SHARE = 1 / 32
OUT_OF_MEMORY = 12  # its exit status then
FOREGROUND = "--foreground"
NICENESS = 5  # a quarter of a core that it must share; at 19 it would get a seventieth
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerTrainer:
    """Runs jobs one by one on the store at `path`, starting the process when one comes."""

    def __init__(self, path: Path, foreground: bool = False) -> None:
        """Unless in the `foreground`, where someone waits for it, it has a low priority."""
        self._command = [
            sys.executable,
            "-P",
            "-m",
            __name__,
            str(path),
            *[FOREGROUND] * foreground,
        ]
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._shares: dict[str, float] = {}  # of the zones that have run out of memory
        self._starting = threading.Lock()
        self._jobs: SimpleQueue[tuple[Job, Future[Outcome]] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="trainer", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        self._jobs.put((job, future))
        return future

    def close(self) -> None:
        with self._starting:
            self._closed = True
            if process := self._process:
                process.kill()
        self._jobs.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while not self._closed:
            try:
                entry = self._jobs.get(timeout=IDLE_S)
            except Empty:
                entry = None
            if entry is None:
                self._end_process()
                continue
            job, future = entry
            share = self._shares.get(job.zone, 1.0)
            try:
                future.set_result(self._ask(msgspec.structs.replace(job, share=share)))
            except Exception as error:
                if isinstance(error, OutOfMemory):
                    self._shares[job.zone] = max(share / 2, LEAST_SHARE)
                self._end_process()
                future.set_exception(error)
        self._end_process()

    def _ask(self, job: Job) -> Outcome:
        with self._starting:
            if self._closed:
                raise ChildProcessError("the sink is stopping")
            process = self._process = self._process or subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | ONE_THREAD,
                # Ctrl-C is for the sink. In a new session, Linux would ignore its low priority.
                process_group=0,
            )
        assert process.stdin and process.stdout
        watchdog = threading.Timer(JOB_TIMEOUT_S, process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            _write(process.stdin, job)
            outcome = msgspec.msgpack.decode(_read(process.stdout), type=Outcome | str)
        except (BrokenPipeError, msgspec.DecodeError, UnicodeDecodeError):
            raise _failure(process) from None
        finally:
            watchdog.cancel()
        if isinstance(outcome, str):
            raise ChildProcessError(outcome)
        return outcome

    def _end_process(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:  # leaving closes the pipes, and waits
                process.kill()


def _failure(process: subprocess.Popen[bytes]) -> ChildProcessError:
    process.communicate()  # it closes the input, which ends a process that still runs
    if process.returncode in (OUT_OF_MEMORY, -signal.SIGKILL):
        return OutOfMemory("it ran out of memory or time, so the next reads half as much history")
    return ChildProcessError(f"its process gave no whole reply (status {process.returncode})")


def _write(stream: IO[bytes], value: object) -> None:
    data = msgspec.msgpack.encode(value)
    stream.write(len(data).to_bytes(4, "little") + data)
    stream.flush()


def _read(stream: IO[bytes]) -> bytes:
    return stream.read(int.from_bytes(stream.read(4), "little"))


def _listen(requests: SimpleQueue[bytes]) -> None:
    while request := _read(sys.stdin.buffer):
        requests.put(request)
    os._exit(0)  # the sink is gone


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(0 if FOREGROUND in sys.argv else NICENESS)
    with suppress(OSError):  # when memory runs out, Linux is to end this and not the sink
        Path("/proc/self/oom_score_adj").write_text("1000")
    replies, sys.stdout = sys.stdout.buffer, sys.stderr  # a library's print must not garble them
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    while request := requests.get():
        outcome: Outcome | str
        try:
            with StoreReader(Path(sys.argv[1])) as store:
                outcome = run(msgspec.msgpack.decode(request, type=Job), store)
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        except Exception as error:
            traceback.print_exc()
            outcome = repr(error)
        try:
            _write(replies, outcome)
        except BrokenPipeError:
            os._exit(0)  # the sink is gone


if __name__ == "__main__":
    main()
