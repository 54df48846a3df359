"""The manual's commands work, its links lead somewhere, and its list of options is the code's."""

import re
import shutil
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pytest

from scripts import options
from tests.adoption.shell import Shell
from tests.adoption.workspace import build_workspace

ROOT = Path(__file__).parents[2]
PAGES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/*.md", "examples/**/*.md", "preprocess/*.md")
    for path in sorted(ROOT.glob(pattern))
]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUNNABLE_EXAMPLES = ("examples/from_stock_model/README.md", "examples/uzbek_english/README.md")
MEASUREMENTS = ("docs/performance.md", "docs/results.md", "docs/experiments.md")


def read(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page):
    return [block for block in FENCE.findall(read(page)) if block[0] in ("sh", "python")]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return build_workspace(tmp_path_factory.mktemp("workspace"))


@pytest.mark.parametrize("page", filter(blocks, PAGES))
def test_the_commands_of_a_page_work_in_their_order(page, workspace, tmp_path, monkeypatch):
    """Pages about experiments on real corpora have only their flags checked."""
    if re.search(r"--align|--build", read(page)):
        pytest.importorskip("eflomal")
    example = page.startswith("examples/") and page not in RUNNABLE_EXAMPLES
    shell = Shell(tmp_path / "shell", parse_only=example or page in MEASUREMENTS)
    monkeypatch.chdir(shutil.copytree(workspace, tmp_path / "work"))
    names = {"__name__": __name__}
    for language, run in groupby(blocks(page), itemgetter(0)):
        code = "\n".join(block for _, block in run)
        if language == "sh":
            shell.run(code)
        elif not shell.parse_only:
            exec(compile(code, page, "exec"), names)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the project."""
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCE.sub("", read(page))):
        name, _, anchor = target.partition("#")
        yield ((ROOT / page).parent / name).resolve() if name else ROOT / page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    assert not [
        f"{page}: {path}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]


def test_the_readme_leads_to_every_page():
    assert set(ROOT.resolve().glob("docs/*.md")) <= {path for path, _ in links("README.md")}


def test_the_page_of_options_is_current():
    assert options.PAGE.read_text("utf-8") == options.render(), "run `make options`"
