"""What a user gets who has no checkout, or who has installed nothing."""

import ast
import os
import re
import subprocess
import sys
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fairseq_caar import cli

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "fairseq_caar"
STORED = ROOT / "tests/stored/version-1"

PREPARE = "prepare -s {} -t fr --train text,text --workers 1 --out data"
USES_OF_EXTRAS = {
    "align": ("eflomal", f"{PREPARE.format('en')} --align"),
    "chinese": ("rjieba", PREPARE.format("zh")),
    "lm": ("transformers", f"{PREPARE.format('en')} --language-model any"),
    "meteor": ("nltk", "score --ref text -t fr -m meteor text"),
    "plot": ("matplotlib", "attention plot --model any.pt text --out figure.svg"),
    "tags": ("spacy", f"{PREPARE.format('en')} --tagger any"),
    "tune": ("optuna", "tune any.yaml --out runs"),
}


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in found if "__pycache__" not in path.parts}


def requirements(distribution, **environment):
    return {
        canonicalize_name(each.name)
        for each in map(Requirement, distribution.requires)
        if each.marker is None or each.marker.evaluate({"extra": "", **environment})
    }


def test_the_wheel_holds_every_file_of_the_package_and_the_command(site, distribution):
    assert files(site / "fairseq_caar") == files(PACKAGE)
    assert not [path for path in distribution.files if "__pycache__" in path.parts]
    assert distribution.entry_points["caar"].load() is cli.main


def test_pip_brings_a_fairseq_except_on_python_3_10(distribution):
    def fairseqs(python):
        return {n for n in requirements(distribution, python_version=python) if "fairseq" in n}

    assert fairseqs("3.10") == set()
    assert fairseqs("3.11") == fairseqs("3.12") == {"fairseq-fixed"}


def test_all_that_is_imported_is_required_or_in_an_extra(distribution):
    imported = set()
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    with_fairseq = {"fairseq", "fairseq_cli", "omegaconf"}
    imported -= {*sys.stdlib_module_names, *with_fairseq, "fairseq_caar", "fastBPE"}
    declared = set().union(*(requirements(distribution, extra=name) for name in USES_OF_EXTRAS))
    providers = packages_distributions()
    assert not {
        module
        for module in imported
        if declared.isdisjoint(map(canonicalize_name, providers.get(module, [module])))
    }


def test_the_gpu_script_packs_each_requirement_that_it_does_not_ask_for(distribution):
    script = (ROOT / "scripts/gpu.sh").read_text("utf-8")
    packed = set(map(canonicalize_name, re.search(r"WHEELS=\((.*?)\)", script, re.S)[1].split()))
    asked_for = {"torch", "numba", "scipy", "sacrebleu", "pyyaml", "tqdm"}
    brought = {"joblib", "llvmlite", "lxml", "numpy", "regex", "tabulate"}
    assert requirements(distribution, python_version="3.12") - packed == asked_for | brought


def test_every_extra_is_tried_here_and_listed_in_the_manual(distribution):
    extras = set(distribution.metadata.get_all("Provides-Extra")) - {"benchmark", "test", "dev"}
    page = (ROOT / "docs/installation.md").read_text("utf-8")
    assert extras == set(USES_OF_EXTRAS) == {name for name in extras if f"| `{name}` |" in page}


@pytest.mark.parametrize("extra", USES_OF_EXTRAS)
def test_a_missing_extra_names_its_install_command(
    extra, distribution, tmp_path, monkeypatch, capsys
):
    module, command = USES_OF_EXTRAS[extra]
    assert module in requirements(distribution, extra=extra)
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.chdir(tmp_path)
    Path("text").write_text("It is red.\n")
    assert cli.main(command.split()) == 1
    message = capsys.readouterr().err
    assert f"pip install {module}" in message and f'pip install ".[{extra}]"' in message


def test_a_missing_fairseq_names_its_install_command():
    program = (
        "import sys; sys.modules['fairseq'] = None; from fairseq_caar.cli import main;"
        "sys.exit(main(['translate', '--model', 'any.pt']))"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1
    assert "conda-forge fairseq" in done.stderr and "Traceback" not in done.stderr


@pytest.fixture(scope="module")
def beside_fairseq(site):
    """The environment of a process whose site-packages hold the wheel's package and fairseq."""
    (site / "fairseq").mkdir()  # a real folder, as fairseq looks in `fairseq/..`
    for entry in Path(find_spec("fairseq").origin).parent.iterdir():
        (site / "fairseq" / entry.name).symlink_to(entry)
    return os.environ | {"PYTHONPATH": str(site)}


def plugin_used_in_training(user_dir, folder, environment):
    program = (
        "import sys; from fairseq_cli.train import cli_main; cli_main();"
        "print(sys.modules['fairseq_caar'].__file__)"
    )
    flags = (
        "--task document_translation --arch transformer_caar_small --encoder-embed-dim 16 --cpu "
        "--criterion attention_regularized_cross_entropy --optimizer fused_adam --lr 1e-3 "
        "--max-tokens 100 --max-update 1 --disable-validation"
    )
    arguments = [STORED / "data", "--user-dir", user_dir, *flags.split()]
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert (folder / "checkpoints/checkpoint_last.pt").is_file()
    return Path(done.stdout.splitlines()[-1]).parent.resolve()


@pytest.mark.parametrize("beside_a_clone", [False, True])
def test_an_installed_plugin_is_found_by_name_from_any_folder(
    site, beside_fairseq, tmp_path, beside_a_clone
):
    if beside_a_clone:
        (tmp_path / "fairseq_caar").symlink_to(ROOT)
    used = plugin_used_in_training("fairseq_caar", tmp_path, beside_fairseq)
    assert used == (site / "fairseq_caar").resolve()


def test_a_plugin_that_is_not_installed_is_found_by_its_path(site, tmp_path):
    path = os.path.relpath(site / "fairseq_caar", tmp_path)
    assert plugin_used_in_training(path, tmp_path, os.environ) == (site / "fairseq_caar").resolve()
