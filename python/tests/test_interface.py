"""Types, callbacks, and data in memory."""

import itertools
import os
import re
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import lines, records

import talweg
from talweg import LanguageModel, options, results

OF_EVERY_CALL = {"threads", "precision", "progress", "quiet"}
TASKS = "lm tm rescore wer bleu clause read".split()


@pytest.mark.parametrize(
    "name", [own for own in vars(options) if re.match("|".join(TASKS), own, re.I)]
)
def test_typed_keywords_are_the_options_of_their_command(name):
    task, command = re.findall("[A-Z][a-z]+", name)
    with pytest.raises(talweg.UsageError, match="There are") as raised:
        talweg.run(f"{task} {command}".lower(), zzzz=1)
    known = set(str(raised.value).split("There are ")[1].split(", "))
    typed = set(getattr(options, name).__annotations__) - OF_EVERY_CALL
    # These are the methods' own parameters.
    data = "texts text documents data inputs manifests nbest source target document dev vectors"
    others = "model models against output weights metric reference references hypothesis"
    others += " checked hypotheses more_documents subwords preprocess"
    assert typed <= known and known - typed <= set(f"{data} {others}".split())


def test_results_have_their_typed_keys():
    tm, rescorer = talweg.TranslationModel("tm-1.talweg"), talweg.Rescorer
    tuned = rescorer.tune("test.nbest", "test.txt", "w", models=["lm-1.talweg"], metric="wer")
    wer = talweg.WerPredictor.train("checked.jsonl", "w.talweg", steps=1)
    clause = talweg.ClauseTagger.train("klauseln.csv", "c.talweg", steps=1)
    reader = talweg.Reader.train("bookings.jsonl", "r.talweg", steps=1)
    for kind, found in {
        results.LmTraining: LanguageModel.train("train.txt", "m", steps=1).training,
        results.LmEvaluation: LanguageModel("m").evaluate("test.txt"),
        results.LmFiltering: LanguageModel("m").filter_files("test.txt", "kept"),
        results.TmEvaluation: tm.evaluate("pairs.en", "pairs.fr"),
        results.PairScore: tm.score(["a"], ["b"])[0],
        results.Tuning: tuned.tuning,
        results.Rescoring: tuned.evaluate("test.nbest", "test.txt"),
        results.Choice: tuned.apply("test.nbest")[0],
        results.Wer: talweg.wer(["a"], ["b"], show_errors=True),
        results.Bleu: talweg.bleu(["a"], ["b"]),
        results.WerEstimation: talweg.estimate_wer("unchecked.jsonl", "checked.jsonl", model=wer),
        results.WerTraining: wer.training,
        results.WerEvaluation: wer.evaluate("checked.jsonl"),
        results.ClauseTraining: clause.training,
        results.ClauseEvaluation: clause.evaluate("klauseln.csv"),
        results.ReadTraining: reader.training,
        results.ReadEvaluation: reader.evaluate("bookings.jsonl", masked=0),
    }.items():
        assert kind.__required_keys__ <= set(found) <= set(kind.__annotations__), kind


def test_mypy_rejects_a_misspelt_keyword_and_a_wrong_key():
    train = "talweg.LanguageModel.train('a', 'b', {}=3).evaluate('c')['{}']"
    calls = [train.format(*own) for own in [("epochs", "oovs"), ("epoch", "oovs"), ("steps", "ov")]]
    Path("calls.py").write_text("\n".join(["import talweg", *calls]))
    variables = os.environ | {"MYPYPATH": str(Path(talweg.__file__).parents[1])}
    check = [sys.executable, "-m", "mypy", "--follow-imports=silent", "calls.py"]
    found = subprocess.run(check, capture_output=True, text=True, env=variables).stdout
    assert re.findall(r"calls.py:(\d): error", found) == ["3", "4"], found


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the counters of /proc")
def test_data_in_memory_touches_no_file(caplog):
    caplog.set_level("ERROR", "talweg")

    def writes():
        return re.search(r"syscw: (\d+)", Path("/proc/self/io").read_text())[1]

    rater, model = talweg.WerPredictor("wer-1.talweg"), LanguageModel("lm-1.talweg")
    record = {"pred_text": "the river", "audio": np.sin(np.arange(8000) / 9), "sampling_rate": 8000}
    texts, questions = lines("test.txt"), records("bookings.jsonl")
    for call in (
        lambda: rater.predict([record]),
        lambda: list(model.filter(texts, keep=50)),
        lambda: talweg.ClauseTagger().tag_text("It rose."),
        lambda: talweg.Reader("read-1.talweg").answer(questions),
    ):
        # The first call may import a module, and so write its bytecode.
        call()
        before = writes()
        assert call() and writes() == before


def test_progress_is_reported_and_an_exception_in_it_saves_the_model():
    seen = []

    def watch(progress):
        seen.append(progress)
        if progress.epochs and progress.epochs > 3:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        LanguageModel.train("train.txt", "m", steps=10**8, progress=watch, quiet=True)
    epochs = [own.epochs for own in seen if own.epochs]
    assert epochs == sorted(epochs) and 0 < seen[-1].fraction < 1
    assert LanguageModel("m").info()["training"]["ending"] == "interrupted"


def test_an_iterable_is_read_as_needed_on_the_calling_thread():
    model, database = LanguageModel("lm-1.talweg"), sqlite3.connect(":memory:")
    endless = "with recursive rows(n) as (select 1 union all select n + 1 from rows) "
    cursor = database.execute(endless + "select 'the river ' || n from rows")
    assert next(model.filter(row[0] for row in cursor))["text"] == "the river 1"

    def failing():
        yield from lines("train.txt") * 9
        raise KeyError("lost")

    for call in (model.evaluate, lambda texts: LanguageModel.train(texts, "m")):
        with pytest.raises(KeyError, match="lost"):
            call(failing())
    assert not Path("m").exists()


def test_values_as_users_have_them():
    model, texts = LanguageModel("self-normalized-1.talweg"), lines("test.txt")
    median = np.median(model.score_documents(texts).perplexity)
    assert len(list(model.filter(texts, max_perplexity=median))) == pytest.approx(
        len(texts) / 2, abs=2
    )
    fast = LanguageModel(model.path, fast=True, threads=np.int64(1))
    assert list(model.filter(texts, fast=True)) == list(fast.filter(texts))
    assert next(model.filter([{"text": "a", "audio": True}]))["audio"] is True
    with pytest.raises(talweg.UsageError, match="give one path"):
        talweg.bleu(Path("test.txt"), [Path("test.txt"), Path("test.txt")])

    rows = iter(texts)
    split = LanguageModel.train(rows, "m", dev=itertools.islice(rows, 9), arch="ngram").training
    plain = LanguageModel.train(texts[9:], "m", dev=texts[:9], arch="ngram").training
    assert split["dev_perplexity"] == plain["dev_perplexity"]
