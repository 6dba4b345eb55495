"""Find where the source reaches into another library."""

import ast
import re
from collections import defaultdict

_NAMED_TUPLES = {"_asdict", "_fields", "_make", "_replace"}
_is_private = re.compile(r"_[^_]|numba\.core").match


def private_names(folders):
    """Each private name that a file uses and does not define, with the files that use it."""
    paths = [path for folder in folders for path in sorted(folder.rglob("*.py"))]
    files = {path: list(ast.walk(ast.parse(path.read_text("utf-8")))) for path in paths}
    inherited = {f"self.{name}" for nodes in files.values() for name in _defined(nodes)}
    found = defaultdict(list)
    for path, nodes in files.items():
        used = set().union(*(_used(node, inherited) for node in nodes))
        for name in set(filter(_is_private, used)) - _defined(nodes) - _NAMED_TUPLES:
            found[name].append(path)
    return dict(found)


def _used(node, inherited):
    if isinstance(node, ast.Attribute):
        return set() if f"{getattr(node.value, 'id', '')}.{node.attr}" in inherited else {node.attr}
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) != "dict":
        return {keyword.arg for keyword in node.keywords if keyword.arg}
    if isinstance(node, ast.Import):
        paths = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom) and not node.level:
        paths = [f"{node.module}.{alias.name}" for alias in node.names]
    else:
        return set()
    foreign = [path for path in paths if not path.startswith("sc_estimators")]
    parts = {part for path in foreign for part in path.split(".")}
    return parts | {"numba.core" for path in foreign if path.startswith("numba.core")}


def _defined(nodes):
    """Functions, a class's variables, and the attributes of `self` that are both set and read."""
    names = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    for body in (node.body for node in nodes if isinstance(node, ast.ClassDef)):
        lines = [line for line in body if isinstance(line, ast.Assign | ast.AnnAssign)]
        names |= {part.id for line in lines for part in ast.walk(line) if type(part) is ast.Name}
    stored, read = set(), set()
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "self":
            (stored if isinstance(node.ctx, ast.Store) else read).add(node.attr)
    return names | stored & read
