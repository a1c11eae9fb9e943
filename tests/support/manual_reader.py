"""Someone who types a page's commands into a terminal, in a scratch folder.

Only the programs and commands named here are run, and a site is moved to free loopback ports before
anything connects, so that a page's commands never reach a real broker, board or registry.
"""

import shlex
import subprocess
import tomllib
from contextlib import ExitStack

import tomli_w
from typer.main import get_command

from motewise_sink.config.site_file import find_site
from motewise_tools import cli
from motewise_tools.bench.ports import HOST, free_port
from support.manual import CHECKOUT
from support.sink import wait_for
from support.sites import MOTEWISE

COMMAND_LINE = get_command(cli.build())

LOCAL_PROGRAMS = {"cat", "mkdir", "python", "tar"}
NEED_ROOT_OR_NETWORK = {".", "git", "pip", "python3", "sudo"}
SITE_COMMANDS = {"backup", "export", "init", "label", "rename", "status"}
TABLE_COMMANDS = {"classify", "evaluate", "replay", "train"}
NEED_HARDWARE_OR_MINUTES = {"bench", "discover", "doctor", "flash"}
SIMULATED_S = 3


def commands_in(block):
    """Each whole command of an `sh` block, or of a `console` block's `$` lines."""
    lines = block.content.splitlines()
    if block.info == "console":
        lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
    command = ""
    for line in lines:
        command += line + "\n"
        parsed = subprocess.run(["bash", "-n"], input=command.encode(), capture_output=True)
        if not parsed.stderr and not line.endswith("\\"):
            if words_of(command):
                yield command
            command = ""
    assert not command, f"bash cannot parse: {command}"


def words_of(command):
    """Its words, up to any redirection."""
    lexer = shlex.shlex(command.replace("\\\n", ""), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = []
    for word in lexer:
        assert word not in {"|", "||", "&", "&&", ";"}, f"write one command a line: {command}"
        if word in {">", "<<"}:
            break
        words.append(word)
    return words


def find_command(words):
    """The command that the words after `motewise` name, and the words that are left."""
    command, words = COMMAND_LINE, list(words)
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        assert words[0] in command.commands, f"there is no command {words[0]}"
        command = command.commands[words.pop(0)]
    return command, words


def parse(words):
    """The values that the real command line makes of them. It runs nothing."""
    command, rest = find_command(words)
    return command.make_context("motewise", rest).params


class Reader(ExitStack):
    """A sink that it starts runs on, as in another terminal, until the `with` block ends."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self._served = set()
        self._joined = set()  # sites that name a Home Assistant or a broker, as the page types them

    def type(self, command):
        program, *words = words_of(command)
        if program == "motewise":
            self._motewise(command, words)
        elif program == "cd":
            self.folder = (self.folder / words[0]).resolve(strict=True)
        elif program == "make":
            self._run(shlex.join(["make", "--dry-run", "-C", str(CHECKOUT), *words]))
        elif program in LOCAL_PROGRAMS:
            self._run(command)
        else:
            assert program in NEED_ROOT_OR_NETWORK, f"say whether tests may run {program}"

    def _motewise(self, command, words):
        name, given = words[0], parse(words)
        joins = name == "init" and (given["home_assistant"] or given["user"])
        if joins:
            self._joined.add(str(given["folder"]))
        if joins or self._joined.intersection(words):
            return  # those addresses are not ours; tests/hass runs these against some that are
        if name in SITE_COMMANDS | TABLE_COMMANDS or given.get("write_site"):
            self._run(command)
        elif name == "import":
            assert any(word.endswith(".csv") or word in ("--list", "--undo") for word in words), (
                "it would ask a Home Assistant that is not ours"
            )
            self._run(command)
        elif name == "demo":
            assert given["headless"] and given["seconds"], "it would open a browser, or never end"
            self._run(command)
        elif name == "sink":
            self._start_sink(words, self._site_file(given))
        elif name == "simulate":
            assert given["site"] and not given["port"], "it would connect to a broker not ours"
            assert self._site_file(given) in self._served, "start its sink first"
            summary = self._run(shlex.join(["motewise", *words, f"--seconds={SIMULATED_S}"]))
            assert " 0 confirmed" not in summary
        else:
            assert name in NEED_HARDWARE_OR_MINUTES, f"say whether tests may run motewise {name}"

    def _site_file(self, given):
        return find_site(self.folder / given["site"]).resolve()

    def _run(self, command):
        ended = subprocess.run(
            ["bash", "-c", command], cwd=self.folder, capture_output=True, text=True
        )
        assert ended.returncode == 0, f"{command}\n{ended.stdout}{ended.stderr}"
        return ended.stdout

    def _start_sink(self, words, file):
        tables = tomllib.loads(file.read_text())
        assert "host" not in tables["broker"], "it would connect to a broker not ours"
        tables["broker"] |= {"listen": HOST, "port": free_port()}
        if "tls_port" in tables["broker"]:
            tables["broker"]["tls_port"] = 0
        tables["web"] = {"host": HOST, "port": free_port()}
        file.write_text(tomli_w.dumps(tables))

        log = file.with_name("sink.log")
        with log.open("w") as errors:
            sink = subprocess.Popen([*MOTEWISE, *words], cwd=self.folder, stderr=errors)
        self.callback(_stop, sink, log)
        signs = "connected to", "http://"
        wait_for(lambda: sink.poll() is not None or all(s in log.read_text() for s in signs))
        assert sink.poll() is None, log.read_text()
        self._served.add(file)


def _stop(sink, log):
    sink.terminate()
    assert sink.wait() == 0 and "Traceback" not in log.read_text(), log.read_text()
