"""Moves all but a node's main loop into overlays, which take heap only while they run.

Each entry of an overlay leaves a stub behind. A function that only overlays use goes with them.
"""

import ast
import copy
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeGuard

from motewise_node.overlays import MAX_ENTRIES

# Each overlay's entries, by their names in the source. No entry may be a generator, or leave
# behind a closure or an object of a transient class: the overlay's globals go when it returns.
OVERLAYS = {
    "starting": """read_config Watchdog.__init__ FlashStore.__init__
        Board.__init__ Uptime.__init__ Sensors.__init__ _Slot.__init__ Node.__init__
        Outbox.__init__ Spool.__init__ Models.__init__ FrameWriter.__init__ Link.__init__
        Sampler.__init__ Tls.__init__ Battery.__init__ Radio.__init__ Download.__init__
        Updates.__init__""",
    "waking": "wake resume",
    "setting a sensor up": "Driver.setup I2CSensor.connect UARTSensor.connect I2SSensor.connect",
    "beginning a sample": "Sampler.start Sensors.start _Slot.start Driver.start Powered.start",
    "reading the sensors": "Sensors.collect _Slot.collect Driver.read Powered.read",
    "inference": """Model.infer Network.run Network.estimate Network.squash Network.respond
        Network.complete Network.score PagedLayer.__call__""",
    "wording a frame": """Node._wire Node._word_belief FrameWriter.use_model FrameWriter.belief
        FrameWriter.encode""",
    "connecting": """Link._ask_to_join Link._dial Link._fail Link._hang_up Link._greet
        Client.__init__ Client._log_in Node.connected Outbox.forget_sending Tls.wrap
        Tls.catch_up""",
    "health": "Node._send_health Board._vitals Sensors.named",
    "setup": "read_setup Node._on_setup Models.offer",
    "fetching": """read_chunk Node._fetch Node._on_chunk Node._end_download Download.want
        Download.request Download.take_chunk""",
    "verifying": "Download.verify Models.load",
    "weighing an update": """Updates.offer Updates.refuse Updates.settle Updates.give_up
        Updates.note_return Board._end_trial""",
    "unpacking an update": "Updates.switch",
    "reading a model": "Models._read Model.__init__ Network.__init__ PagedLayer.__init__",
    "writing to flash": "Outbox.spill Spool.write NodeStore.save",
    "sending from flash": "Spool._read_oldest Spool._strike_off Unpacker.unpack",
    "stopping": """restart _stop Board._restart_network Board._change_firmware
        Battery.go_to_sleep Sensors.wake_pin
        Driver.wake_pin""",
}
TRANSIENT_CLASSES = ("Reader",)  # their objects never outlive the call that made them

Definition = ast.FunctionDef | ast.ClassDef


def split(
    program: ast.Module, resident: str, call: str, new_name: Callable[[], str]
) -> dict[str, ast.Module]:
    """Cut the overlays out of `program`, which is the module `resident` and defines `call`."""
    _lift_private_methods(program, new_name)
    entries = [
        _cut(program, origins.split(), number * MAX_ENTRIES, call, new_name)
        for number, origins in enumerate(OVERLAYS.values())
    ]
    movable = {node.name: node for node in program.body if _may_move(node)}
    staying = _reached([node for node in program.body if not _may_move(node)], movable)
    moved = {name: node for name, node in movable.items() if name not in staying}
    program.body = [node for node in program.body if node not in moved.values()]
    left_behind = set(_defined(program))
    modules = {}
    for number, own in enumerate(entries):
        needed = _reached(own, moved)
        body: list[ast.stmt] = [copy.deepcopy(moved[name]) for name in moved if name in needed]
        body += own
        body += ast.parse(f"entries = [{', '.join(node.name for node in own)}]").body
        if names := sorted(_names(body) & left_behind):
            body.insert(0, ast.ImportFrom(resident, [ast.alias(name) for name in names], 0))
        modules[f"o{number}"] = ast.Module(body, [])
    return modules


def _lift_private_methods(program: ast.Module, new_name: Callable[[], str]) -> None:
    """Turn a method into a function where all its uses are known, so that it can move too."""
    methods = [
        (owner, node) for owner in _classes(program) for node in owner.body if _is_function(node)
    ]
    nodes = list(ast.walk(program))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    mentions = Counter(node.attr for node in nodes if isinstance(node, ast.Attribute))
    mentions.update(method.name for _, method in methods)
    for owner, method in methods:
        uses = [call for call in calls if getattr(call.func, "attr", None) == method.name]
        if _is_private(method.name) and mentions[method.name] == len(uses) + 1:
            method.name = new_name()
            for call in uses:
                call.args.insert(0, call.func.value)  # type: ignore[attr-defined]
                call.func = ast.Name(method.name, ast.Load())
            owner.body.remove(method)
            program.body.insert(program.body.index(owner), method)


def _cut(
    program: ast.Module, origins: list[str], first: int, call: str, new_name: Callable[[], str]
) -> list[ast.FunctionDef]:
    entries: list[ast.FunctionDef] = []
    for body in [program.body, *(owner.body for owner in _classes(program))]:
        for at, node in enumerate(body):
            if _is_function(node) and getattr(node, "origin", None) in origins:
                body[at] = _stub(node, f"{call}({first + len(entries)}")
                node.name = new_name()
                entries.append(node)
    if len(entries) > MAX_ENTRIES:
        raise RuntimeError(f"the overlay with {origins[0]} has too many entries")
    return entries


def _stub(function: ast.FunctionDef, call: str) -> ast.stmt:
    """With no keywords to pass on, its bytecode fits a single block of the heap."""
    if all(_is_private(argument.arg) for argument in function.args.args):
        return ast.parse(f"def {function.name}(*_0): return {call}, _0)").body[0]
    return ast.parse(f"def {function.name}(*_0, **_1): return {call}, _0, _1)").body[0]


def _reached(roots: Iterable[ast.stmt], among: dict[str, Definition]) -> set[str]:
    found: set[str] = set()
    while more := (_names(roots) & among.keys()) - found:
        found |= more
        roots = [among[name] for name in more]
    return found


def _names(body: Iterable[ast.AST]) -> set[str]:
    return {node.id for part in body for node in ast.walk(part) if isinstance(node, ast.Name)}


def _defined(node: ast.AST) -> Iterable[str]:
    for child in ast.iter_child_nodes(node):
        match child:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                yield name
            case ast.alias(name=name, asname=alias):
                yield alias or name
            case ast.Name(id=name, ctx=ast.Store()):
                yield name
            case _:
                yield from _defined(child)


def _classes(program: ast.Module) -> list[ast.ClassDef]:
    return [node for node in program.body if isinstance(node, ast.ClassDef)]


def _is_function(node: ast.AST) -> TypeGuard[ast.FunctionDef]:
    """Not one that a decorator, or `super()`, ties to its class."""
    is_plain = isinstance(node, ast.FunctionDef) and not node.decorator_list
    return is_plain and "super" not in _names([node])


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.startswith("__")


def _may_move(node: ast.AST) -> TypeGuard[Definition]:
    if isinstance(node, ast.FunctionDef):
        return _is_private(node.name)
    return getattr(node, "origin", None) in TRANSIENT_CLASSES
