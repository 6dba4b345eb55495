"""Imports run in the direction that `docs/architecture.md` lists."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
TABLE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").partition("\n## ")[0]
SOURCES = [
    p.relative_to(ROOT) for top in ("sc_estimators", "plugin") for p in (ROOT / top).rglob("*.py")
]


def layers():
    """Each file, folder or pattern in the table, and its line."""
    found = {}
    for line, cell in enumerate(re.findall(r"^\| (`.*?) \|", TABLE, re.MULTILINE)):
        first, *others = map(Path, re.findall(r"`(.*?)`", cell))
        found |= dict.fromkeys([first, *(first.with_name(other.name) for other in others)], line)
    return found


def layer_of(path, known):
    places = path, *path.parents, path.with_name("_*.py")
    return next(known[place] for place in places if place in known)


def imports(path):
    """The modules that a file names, inside functions too."""
    for node in ast.walk(ast.parse((ROOT / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), ".".join(path.parts[:-1]))
            for name in (f"{module}.{alias.name}" for alias in node.names):
                yield name if file_of(name) else module


def file_of(module):
    path = Path(*module.replace("fiftyone_sample_complexity", "plugin").split("."))
    return next((p for p in (path / "__init__.py", path.with_suffix(".py")) if p in SOURCES), None)


def test_no_file_imports_from_a_later_line():
    known = layers()
    assert all(list(ROOT.glob(str(place))) for place in known)
    edges = [(path, target) for path in SOURCES for target in map(file_of, imports(path)) if target]
    assert len(edges) > len(SOURCES)
    assert [(str(a), str(b)) for a, b in edges if layer_of(b, known) > layer_of(a, known)] == []


def test_the_estimators_never_name_fiftyone():
    own = [path for path in SOURCES if path.parts[0] == "sc_estimators"]
    assert [path for path in own if any(m.startswith("fiftyone") for m in imports(path))] == []
