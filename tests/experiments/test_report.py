"""The report's figures, against sacreBLEU and the commands that give each one alone."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import sacrebleu
from markdown_it import MarkdownIt
from scipy.stats import t

from fairseq_caar.experiments import markdown
from fairseq_caar.experiments.estimates import mean_over_seeds
from fairseq_caar.experiments.training_log import TrainingLog
from fairseq_caar.metrics.base import mean_of
from fairseq_caar.metrics.significance import Bootstrap
from tests.support import caar, generate, shaken, weights

PRONOUNS = [
    ("I bought a lamp.", "Elle", "Il"),
    ("I bought a book.", "Il", "Elle"),
    ("We found a car.", "Elle", "Il"),
    ("We found a hat.", "Il", "Elle"),
]


def lines(path):
    return Path(path).read_text(encoding="utf-8").splitlines()


def write(path, rows):
    Path(path).write_text("".join(f"{row}\n" for row in rows), encoding="utf-8")


def test_a_model_is_measured_as_by_the_single_commands(lab, toy_checkpoint, capsys):
    model = shaken(toy_checkpoint, "model.pt", 0.12)
    examples = [
        {"source": "It is red.", "source_context": [context], "correct": f"{right} est rouge."}
        | {"incorrect": f"{wrong} est rouge."}
        for context, right, wrong in PRONOUNS
    ]
    write("set.jsonl", map(json.dumps, examples))
    Path("config.yaml").write_text(
        "data: data\ntranslate: {beam: 3, compute_dtype: fp32}\ncontrastive: {own: set.jsonl}\n"
        "systems: {blind: {model: model.pt, translate: {context_size: 0}}, a: {model: model.pt}}\n"
        "tests: {split: {split: test}, raw: {corpus: test}}\n"
    )
    lab.run("compare")
    tables = {(one["kind"], one["set"]): one["rows"] for one in lab.report()["tables"]["Results"]}

    def alone(*arguments):
        capsys.readouterr()
        caar("contrast", "--model", model, "--compute-dtype", "fp32", "--json", *arguments)
        return json.loads(capsys.readouterr().out)

    expected, cxmi = generate("data", model).translations, alone("--cxmi", "test")
    for name in ("split", "raw"):
        assert lines(f"out/systems/a/seed1/{name}.txt") == expected
        bleu = sacrebleu.corpus_bleu(expected, [lines("test.fr")]).score
        assert tables["translation", name]["a"]["bleu"]["value"] == pytest.approx(bleu)
        own = tables["cxmi", name]["a"]
        assert own["cxmi"]["value"] == pytest.approx(cxmi["cxmi"], abs=1e-5)
        assert own["cxmi"]["interval"] == pytest.approx(cxmi["interval"], abs=1e-4)
        wrong = cxmi["controls"]["other_context"]["cxmi"]
        assert own["cxmi_wrong"]["value"] == pytest.approx(wrong, abs=1e-5)
        assert own["cxmi_gap"]["value"] == pytest.approx(cxmi["cxmi"] - wrong, abs=1e-5)
        assert tables["cxmi", name]["blind"]["cxmi"]["value"] == 0
    accuracy = {name: row["accuracy"]["value"] for name, row in tables["contrast", "own"].items()}
    assert accuracy == {"blind": 50, "a": 100 * alone("set.jsonl")["accuracy"]}


def test_unknown_words_of_a_split_are_scored_as_those_of_raw_text(lab, toy_checkpoint):
    write("test.en", [text.replace(" a ", " a Ж ") for text in lines("test.en")])
    caar("prepare", "--like", toy_checkpoint, "--test", "test", "--workers", 1, "--out", "odd")
    lab.configure(
        f"systems: {{a: {{model: '{toy_checkpoint}', translate: {{compute_dtype: fp32}}}}}}\n"
        "tests: {split: {split: test, data: odd}, raw: {corpus: test}}"
    )
    lab.run("compare")
    split, raw = (one["rows"] for one in lab.report()["tables"]["Results"] if one["kind"] == "cxmi")
    assert split["a"]["loss"]["value"] == pytest.approx(raw["a"]["loss"]["value"])


def test_a_training_reports_its_command_size_speed_and_curves(lab):
    lab.configure("cxmi: false", "--max-update 4 --save-interval-updates 2 --eval-bleu")
    lab.run("compare", '--flags=--eval-bleu-args \'{"beam": 1, "max_len_b": 4}\'')
    (run,) = lab.report()["runs"]["caar"]
    assert shlex.split(run["command"]) == lab.trainings[0]
    assert shlex.split(Path(run["folder"], "command.sh").read_text()) == lab.trainings[0]
    stored = {tensor.data_ptr(): tensor.numel() for tensor in weights(run["checkpoint"]).values()}
    assert run["parameters"] == pytest.approx(sum(stored.values()), abs=10)  # and a few buffers
    assert run["tokens_per_second"] > 0 and run["sentences_per_second"] > 0
    updates = {name: [point[0] for point in curve] for name, curve in run["curves"].items()}
    assert updates == {
        "train_nll_loss": [1, 2, 3, 4],
        "valid_nll_loss": [2, 4],
        "valid_bleu": [2, 4],
    }
    assert "(report.png)" in Path("out/report.md").read_text(encoding="utf-8")
    assert Path("out/report.png").read_bytes().startswith(b"\x89PNG")
    kept = {path.name for path in Path(run["folder"]).glob("*.pt")}
    assert kept == {"checkpoint_best.pt", "checkpoint_last.pt"}


def test_other_toolkits_join_with_a_file_for_each_seed(lab):
    references, sources = lines("test.fr"), lines("test.en")
    longest = max(range(len(references)), key=lambda row: len(references[row]))
    outputs = {
        "one": [text.replace("Elle", "Il") for text in references],
        "two": [text.replace("est", "était") for text in references],
        "wild": [*references[:longest], "<b>x</b> | *y*", *references[longest + 1 :]],
    }
    for name, rows in outputs.items():
        write(name, rows)
    lab.configure(
        """
        systems: {theirs: {outputs: {test: [one, two]}}, "<i>": {outputs: {test: wild}}}
        tests: {test: {corpus: test}}
        metrics: [bleu, doc_bleu]
        resample_documents: true
        """
    )
    lab.run("compare")
    assert not lab.commands
    (table,) = lab.report()["tables"]["Results"]
    bleu = {name: sacrebleu.corpus_bleu(rows, [references]).score for name, rows in outputs.items()}
    mean = (bleu["one"] + bleu["two"]) / 2
    assert table["rows"]["theirs"]["bleu"]["value"] == pytest.approx(mean)
    assert table["rows"]["<i>"]["bleu"]["difference"] == pytest.approx(bleu["wild"] - mean)
    first = table["differences"][0]
    assert (first["line"], first["source"]) == (longest + 1, sources[longest])
    page = MarkdownIt().enable("table").render(Path("out/report.md").read_text(encoding="utf-8"))
    assert "<td>&lt;b&gt;x&lt;/b&gt; | *y*</td>" in page and "<i>" not in page


def test_an_output_of_the_wrong_length_is_refused_before_any_training(lab, capsys):
    write("short", lines("test.fr")[1:])
    lab.configure("systems: {a: {}, theirs: {outputs: {test: short}}}")
    lab.run("compare", status=1)
    assert not lab.commands
    assert "config.yaml, line 4: test: short has" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text", ["_a_ b_c __d__", "[a](b) ![c](d)", "a \\| b `c`", "&amp; <script>", "~~a~~ # $b$ \\"]
)
def test_text_in_a_table_stays_text(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown.table(["h"], [[text]]))
    cell = [token for token in tokens if token.type == "inline"][-1]
    assert [(child.type, child.content) for child in cell.children] == [("text", text)]


def figures(**systems):
    """Of systems given as a list of their seeds' segment scores."""
    counted = {
        name: {n: np.column_stack([own, np.ones(len(own))]) for n, own in enumerate(seeds)}
        for name, seeds in systems.items()
    }
    return mean_over_seeds(counted, mean_of, Bootstrap(), "a")


def test_the_bootstrap_agrees_with_the_normal_approximation_on_both_sides():
    noise = np.random.default_rng(0).normal(size=(2, 400))
    gain = (noise[1] - noise[1].mean()) / noise[1].std()  # its mean has a standard error of 1/20
    for sign in (1, -1):
        found = figures(a=[noise[0]], b=[noise[0] + gain + sign * 1.645 / 20])["b"]
        assert found.p_value == pytest.approx(0.1, abs=0.025)
        bounds = [(sign * 1.645 + z) / 20 for z in (-1.96, 1.96)]
        assert found.difference_interval == pytest.approx(bounds, abs=0.012)


def test_equal_systems_and_three_flipped_answers_are_not_significant():
    right = np.arange(1000) % 2 * 1.0
    flipped = np.r_[np.ones(6), right[6:]]
    found = figures(a=[right], same=[right], better=[flipped])
    assert found["same"].p_value == 1 and found["better"].p_value > 0.05


def test_a_gain_within_the_spread_of_the_seeds_shows_in_their_p_value():
    found = figures(a=[np.full(50, n) for n in (1, 2, 3)], b=[np.full(50, n) for n in (2, 3, 4)])
    assert found["b"].p_value < 0.01
    assert found["b"].seeds_p_value == pytest.approx(2 * t.sf(1 / np.sqrt(2 / 3), 4))


def test_updates_that_a_restart_repeats_count_once_and_a_torn_line_not_at_all(tmp_path):
    def row(updates, loss):
        values = {"epoch": 1, "nll_loss": loss, "num_updates": str(updates)}
        return f"| INFO | train_inner | {json.dumps(values)}"

    rows = [row(1, "9"), row(2, "8"), row(3, "7")[:-9], row(2, "7.5"), row(3, "nan")]
    write(tmp_path / "log", rows)
    log = TrainingLog(tmp_path / "log")
    assert log.training_curve("nll_loss") == [(1, 9), (2, 7.5)] and not log.is_complete


def test_a_length_penalty_is_chosen_on_validation_bleu_and_not_on_the_test_set(lab, toy_checkpoint):
    model = shaken(toy_checkpoint, "model.pt", 0.12)
    found = {
        penalty: generate("data", model, f"--lenpen {penalty}").translations for penalty in (-3, 4)
    }
    assert found[-3] != found[4]
    for split, penalty in (("dev", 4), ("held", -3)):  # each set's references are one's output
        write(f"{split}.fr", [text or "x" for text in found[penalty]])
        for suffix in ("en", "docids"):
            write(f"{split}.{suffix}", lines(f"test.{suffix}"))
    Path("config.yaml").write_text(
        "data: data\ntranslate: {beam: 3, compute_dtype: fp32, lenpen: [-3, 4]}\ncxmi: false\n"
        "systems: {a: {model: model.pt}, b: {model: model.pt, translate: {lenpen: -3}}}\n"
        "validation: {dev: {corpus: dev}}\ntests: {held: {corpus: held}}\n"
    )
    lab.run("compare")
    assert lines("out/systems/a/seed1/held.txt") == found[4]
    assert lines("out/systems/b/seed1/held.txt") == found[-3]
    assert [runs[0]["translate"]["lenpen"] for runs in lab.report()["runs"].values()] == [4, -3]
    assert "## Length penalties" in lines("out/report.md")
    lab.run("compare", "--validation", "--systems", "a")
    assert not lab.commands


def test_several_length_penalties_need_a_validation_set(lab, capsys):
    lab.configure("validation: {}\nsystems: {a: {translate: {lenpen: [1, 2]}}}")
    lab.run("compare", status=1)
    assert not lab.commands
    assert "no set to choose lenpen on" in capsys.readouterr().err
