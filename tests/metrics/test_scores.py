"""Each metric against sacreBLEU, a published score or a calculation by hand."""

import csv
import math
import random
import subprocess
import sys
from pathlib import Path

import pytest
import sacrebleu
from sacrebleu.metrics.lib_ter import translation_edit_rate
from sacremoses import MosesTokenizer

from fairseq_caar.errors import InputError
from fairseq_caar.metrics.catalogue import Settings
from fairseq_caar.metrics.evaluation import System, evaluate
from fairseq_caar.metrics.ter import count_edits

SACREBLEU = {"bleu": sacrebleu.BLEU, "chrf": sacrebleu.CHRF, "ter": sacrebleu.TER}


def score(metric, hypotheses, *references, document_ids=None, **options):
    settings = Settings([metric], **options)
    report = evaluate([System("a", hypotheses)], references, settings, document_ids=document_ids)
    return report.scores[0][metric].value


@pytest.mark.parametrize("references", [1, 2])
def test_default_scores_and_signatures_are_sacrebleus(caar, write, generated, references):
    wanted, hypotheses = generated[0][:references], ["", *generated[1][0][1:]]
    flags = [f"--ref={write(f'ref{n}', lines)}" for n, lines in enumerate(wanted)]
    [result] = caar("score", *flags, "--json", write("hyp", hypotheses))
    assert result["system"] == "hyp"
    for key, make in SACREBLEU.items():
        metric = make()
        assert result[key] == pytest.approx(metric.corpus_score(hypotheses, wanted).score)
        assert result["signatures"][key] == str(metric.get_signature())


@pytest.mark.parametrize(("references", "suffix"), [("A", "A"), ("AB", "all")])
def test_published_wmt22_scores_are_reproduced(caar, real_data, references, suffix):
    folder = real_data / "wmt" / "wmt22"
    with (folder / "automatic-scores.en-de.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        published = {(row["system"], row["metric"]): float(row["score"]) for row in rows}
    prefix, systems = folder / "generaltest2022.en-de", ["Online-W", "PROMT"]
    files = [f"--ref={prefix}.ref.{name}.de" for name in references]
    files += [f"{prefix}.hyp.{name}.de" for name in systems]
    results = caar("score", "--json", "--no-bootstrap", "--jobs=1", "-m", "bleu,chrf", *files)
    for system, result in zip(systems, results, strict=True):
        for key in ("bleu", "chrf"):
            assert result[key] == pytest.approx(published[system, f"{key}-{suffix}"], abs=1e-6)


@pytest.mark.parametrize(
    ("pairs", "longest", "vocabulary"), [(300, 10, 4), (30, 40, 25), (12, 130, 400)]
)
def test_ter_counts_the_edits_that_sacrebleu_counts(pairs, longest, vocabulary):
    rng = random.Random(longest)
    for _ in range(pairs):
        reference = [str(rng.randrange(vocabulary)) for _ in range(rng.randint(0, longest))]
        start, end = sorted(rng.randint(0, len(reference)) for _ in range(2))
        pieces = [reference[:start], reference[start:end], reference[end:], ["x"] * (end // 3)]
        hypothesis = [word for piece in rng.sample(pieces, rng.randint(1, 4)) for word in piece]
        assert count_edits(hypothesis, reference) == translation_edit_rate(hypothesis, reference)[0]


def test_ter_keeps_sacrebleus_count_where_its_band_misses_the_best_path():
    shared = [f"w{n}" for n in range(70)]
    hypothesis, reference = ["x"] * 55 + shared, shared + ["y"] * 55
    edits = count_edits(hypothesis, reference)
    assert edits == translation_edit_rate(hypothesis, reference)[0]
    assert edits > 110  # 55 deletions and 55 insertions would do


def test_scores_do_not_depend_on_the_number_of_processes():
    rng = random.Random(1)
    words = ["a" * 40, "b" * 40, "c" * 40]
    hypotheses, reference = ([" ".join(rng.choices(words, k=9)) for _ in range(300)] for _ in "hr")
    arguments = [System("a", hypotheses)], [reference], Settings(["bleu", "ter"])
    assert evaluate(*arguments, jobs=2) == evaluate(*arguments, jobs=1)


def test_document_bleu_is_bleu_of_the_joined_runs_of_equal_ids(generated):
    (reference, _), (hypotheses, *_) = generated

    def joined(lines):
        return [" ".join(lines[start : start + 20]) for start in (0, 20, 40)]

    ids = ["a"] * 20 + ["b"] * 20 + ["a"] * 20
    expected = sacrebleu.corpus_bleu(joined(hypotheses), [joined(reference)]).score
    assert score("doc_bleu", hypotheses, reference, document_ids=ids) == pytest.approx(expected)


def test_moses_bleu_is_bleu_of_lower_cased_moses_tokens():
    hypothesis = "L'homme qu'Elle a vu n'est pas venu (M. Roy), hier."
    reference = "l'homme qu'elle a vu n'était pas venu (M. Roy) hier."
    tokens = [
        MosesTokenizer("fr").tokenize(text, return_str=True).lower()
        for text in (hypothesis, reference)
    ]
    expected = sacrebleu.corpus_bleu(tokens[:1], [tokens[1:]], tokenize="none").score
    assert score("moses_bleu", [hypothesis], [reference], language="fr") == pytest.approx(expected)


def test_chinese_is_scored_by_characters():
    hypotheses, reference = ["他昨天买了一盏灯。"], ["她昨天买了一盏灯。"]
    expected = sacrebleu.corpus_bleu(hypotheses, [reference], tokenize="zh").score
    assert score("bleu", hypotheses, reference, language="zh-CN") == pytest.approx(expected)
    assert score("ter", hypotheses, reference, language="zh") == pytest.approx(100 / 9)


def test_length_is_the_ratio_of_tokens_to_those_of_the_closest_references():
    hypotheses = ["Il dort.", "Non"]  # 3 and 1 tokens
    assert score("length", hypotheses, ["Il dort bien.", "Mais non, merci"]) == 50
    assert (
        score("length", hypotheses, ["Il dort bien.", "Mais non, merci"], ["Il dort.", "Si"]) == 100
    )


def test_pronoun_f_averages_the_f1_of_clipped_counts():
    hypotheses = ["Il dit qu’il vient.", "Vient-elle ?", "Ils filent."]
    reference = ["Il dit qu'elle vient.", "Elle vient ?", "Il file."]
    # il: 1 match, 2 found, 2 wanted. elle: 1, 1, 2. ils: 0, 1, 0. elles is on neither side.
    expected = 100 * (1 / 2 + 2 / 3 + 0) / 3
    assert score("pronoun_f", hypotheses, reference, language="fr") == pytest.approx(expected)


def test_pronoun_f_takes_the_closest_reference():
    assert score("pronoun_f", ["Elle dort."], ["Il dort."], ["Elle dort."], language="fr") == 100


def test_terms_are_whole_words_or_phrases_in_any_case_and_script():
    terms = ["carte mère", "C++", "主板", "rat", "unused"]
    hypotheses = ["La Carte mère en C++", "这个主板", "une ration", "en C"]
    reference = ["la carte mère en C++", "那块主板坏了", "un rat", "en C++"]
    expected = 100 * (1 + 2 / 3 + 1 + 0) / 4
    assert score("term_f", hypotheses, reference, terms=terms) == pytest.approx(expected)


def test_f_measure_without_any_occurrence_is_null_not_zero(caar, write):
    write("text", ["Rien.", "Personne."])
    arguments = "score", "--ref", "text", "text", "--pronouns", "il,elle", "--bootstrap"
    assert caar(*arguments, "--json")[0]["pronoun_f"] is None
    assert "n/a" in caar(*arguments)


def test_meteor_matches_stems_in_other_languages():
    pytest.importorskip("nltk")
    # Three matches in one chunk: precision 1, recall 3/4.
    expected = 100 * 0.75 / (0.9 + 0.1 * 0.75) * (1 - 0.5 / 3**3)
    value = score("meteor", ["Les chats mangent"], ["les chat mangent bien"], language="fr")
    assert value == pytest.approx(expected)


@pytest.mark.skipif(not Path("/usr/share/wordnet/data.noun").exists(), reason="needs wordnet-base")
def test_meteor_matches_english_synonyms_and_names_its_resources(caar, write):
    nltk = pytest.importorskip("nltk")
    write("ref", ["the auto stopped here"])
    write("hyp", ["the car stops here"])
    [result] = caar("score", "--ref", "ref", "hyp", "-m", "meteor", "-t", "en", "--json")
    assert result["meteor"] == pytest.approx(100 * (1 - 0.5 / 4**3))
    for field in ("stem:porter", "syn:wordnet-3.0", f"impl:nltk-{nltk.__version__}"):
        assert field in result["signatures"]["meteor"].split("|")


def test_meteor_without_wordnet_says_how_to_get_it(tmp_path):
    pytest.importorskip("nltk")
    with pytest.raises(InputError, match="apt install wordnet-base"):
        score("meteor", ["a"], ["a"], language="en", wordnet=tmp_path)


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (["-m", "blue"], "choose from bleu"),
        (["-m", "meteor"], "--target-lang"),
        (["-m", "pronoun_f", "-t", "uz"], "--pronouns"),
        (["-m", "term_f"], "--terms"),
        (["-m", "doc_bleu"], "--docids"),
        (["--by", "position"], "--docids"),
        (["--resamples", "0"], "1 or more"),
    ],
)
def test_a_metric_that_lacks_something_names_the_flag(refusal, write, flags, cure):
    assert cure in refusal("score", "--ref", write("text", ["a", "b"]), "text", *flags)


def test_breakdowns_score_each_group_of_segments_alone(generated):
    (reference, _), (hypotheses, *_) = generated
    ids = [str(n // 6) for n in range(60)]
    report = evaluate(
        [System("a", hypotheses)], [reference], document_ids=ids, by=["length", "position"]
    )
    chosen = {
        ("position", "4-5"): [n for n in range(60) if n % 6 in (3, 4)],
        # The full stop is a token too.
        ("length", "11-20"): [n for n in range(60) if 10 <= len(reference[n].split()) < 20],
    }
    for (name, label), lines in chosen.items():
        [bucket] = [each for each in report.breakdowns[name] if each.label == label]
        texts = [hypotheses[n] for n in lines], [[reference[n] for n in lines]]
        assert bucket.segments == len(lines)
        assert math.isclose(bucket.scores[0]["bleu"].value, sacrebleu.corpus_bleu(*texts).score)
        assert sum(each.segments for each in report.breakdowns[name]) == 60


def test_names_stay_text_in_latex(caar, write):
    name = write(r"[a]_50%&$#{\x}~^<b>", ["one two three four"])
    table = caar("score", "--ref", name, name, "-m", "bleu", "--latex").splitlines()
    assert table[4] == (
        r"{[}a]\_50\%\&\$\#\{\textbackslash{}x\}\textasciitilde{}\textasciicircum{}"
        r"\textless{}b\textgreater{} & 100.00 \\"
    )


def test_scoring_standard_input_imports_neither_torch_nor_fairseq(write):
    program = (
        "import sys; from fairseq_caar.cli import main; import fairseq_caar.cli.rate;"
        "assert main(['score', '--ref', 'ref', '-']) == 0;"
        "assert not {'torch', 'fairseq'} & set(sys.modules)"
    )
    write("ref", ["one two three four"])
    printed = subprocess.check_output([sys.executable, "-c", program], input=b"one two three four")
    assert b"100.00" in printed
