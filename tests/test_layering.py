"""Imports point down the list in docs/architecture.md, and the text side needs no torch."""

import ast
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "fairseq_caar"


def _layers_of(node):
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return []
    assert not getattr(node, "level", 0), "imports are absolute"
    start = [node.module] if isinstance(node, ast.ImportFrom) else []
    names = [".".join([*start, alias.name]).split(".") for alias in node.names]
    # In lower case, for the package's own `Translator`.
    return [name[1].lower() for name in names if name[0] == "fairseq_caar" and name[1:]]


def test_imports_follow_the_documented_order():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    layers = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", text, re.MULTILINE)
    upward = []
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if layer.startswith("__"):
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            upward += [(path, n) for n in _layers_of(node) if layers.index(n) < layers.index(layer)]
    assert not upward


def test_help_and_score_import_neither_torch_nor_fairseq(tmp_path):
    (tmp_path / "text").write_text("a b c d\n")
    program = (
        "import sys; from fairseq_caar.cli import main; main(['score', '--ref', 'text', 'text']);"
        "assert not {'torch', 'fairseq'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
