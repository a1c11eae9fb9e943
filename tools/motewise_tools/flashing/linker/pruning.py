"""Removes from a joined program what a board never uses."""

import ast


def prune(program: ast.Module, keep: set[str]) -> None:
    """Drop repeated imports, then the functions, methods and globals that nothing names."""
    once = {ast.dump(node) if _is_import(node) else id(node): node for node in program.body}
    program.body = list(once.values())
    scopes: list[ast.Module | ast.ClassDef] = [program]
    scopes += [node for node in program.body if isinstance(node, ast.ClassDef)]
    while True:
        nodes = list(ast.walk(program))
        names = keep | {node.id for node in nodes if _is_read(node) and isinstance(node, ast.Name)}
        attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        for scope in scopes:
            used = names if scope is program else attributes
            scope.body = [node for node in scope.body if _is_needed(node, used)] or [ast.Pass()]
        if len(nodes) == sum(1 for _ in ast.walk(program)):
            return


def _is_import(node: ast.AST) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def _is_read(node: ast.AST) -> bool:
    return not isinstance(getattr(node, "ctx", None), ast.Store)


def _is_needed(node: ast.stmt, used: set[str]) -> bool:
    match node:
        case ast.FunctionDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]):
            return name in used or name.startswith("__")
    return True
