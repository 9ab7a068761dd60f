from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from support import lines, printed, same_bytes

import talweg
from talweg import LanguageModel


@pytest.mark.parametrize("name", ["lm", "ngram", "mixture", "recurrent", "self-normalized"])
def test_scores_are_the_commands(name):
    fast = name == "self-normalized"
    model = LanguageModel(f"{name}-1.talweg", fast=fast)
    texts = [*lines("test.txt"), "", "the zeppelin"] * 3
    Path("texts.txt").write_text("".join(f"{text}\n" for text in texts))
    expected = printed(f"lm score -m {name}-1.talweg texts.txt --words" + " --fast" * fast)
    with open("texts.txt") as file:
        scores = model.score_batch(file)
    for field in talweg.Score._fields:
        assert scores[field] == pytest.approx([row[field] for row in expected], rel=1e-5)
    assert model.score(texts[-1]) == pytest.approx(scores[-1].item(), rel=1e-5)
    words = [word._asdict() for word in model.score_words(texts[-1])]
    assert words == [pytest.approx(word, abs=1e-5) for word in expected[-1]["words"]]
    assert [model.evaluate(texts)] == printed(f"lm eval -m {name}-1.talweg texts.txt")
    assert len(model.score_batch([])) == 0


def test_texts_and_files_train_the_commands_model():
    printed("lm train train.txt --dev test.txt -o cli.talweg --steps 20 --hidden 16,8 --lowercase")
    options = {"steps": 20, "hidden": [16, 8], "lowercase": True, "resume": False, "seed": None}
    for text in ("train.txt", [Path("train.txt")], iter(lines("train.txt"))):
        model = LanguageModel.train(text, "own.talweg", dev=lines("test.txt"), **options)
        assert same_bytes(model, "cli.talweg")
        assert model.training["dev_perplexity"] == model.info()["training"]["dev_perplexity"]


def test_a_string_is_a_line_whatever_it_looks_like():
    texts = ['{"text": "not a record"}', *lines("prose.txt"), "It rose.\nIt\r\nfell.\n"]
    Path("raw.txt").write_text("\n".join([*texts[:-1], "It rose. It fell."]))
    printed("lm train raw.txt --format text -o cli.talweg --arch ngram")
    rows = [{"body": text} for text in lines("raw.txt")]
    for given, options in ((texts, {}), (texts, {"format": "text"}), (rows, {"field": "body"})):
        model = LanguageModel.train(given, "own.talweg", arch="ngram", **options)
        assert same_bytes(model, "cli.talweg")
    assert model.info()["tokenizer"]["splitting"] == "unicode"


def test_a_mixture_is_better_than_its_parts():
    network = LanguageModel.train("train.txt", "a.talweg", time_limit=timedelta(seconds=1))
    ngram = LanguageModel.train("train.txt", "b.arpa", arch="ngram", order=2)
    mixed = LanguageModel.mix([network, ngram], "c.talweg", dev=lines("test.txt"))
    own, *parts = (
        m.evaluate("test.txt")["perplexity_without_oovs"] for m in (mixed, network, ngram)
    )
    assert own < 1.01 * min(parts)


def test_filtering_keeps_the_commands_records():
    model, texts = LanguageModel("lm-1.talweg"), lines("test.txt")
    expected = printed("lm filter -m lm-1.talweg test.txt --keep 30 --against ngram-1.talweg")
    for against in ("ngram-1.talweg", LanguageModel("ngram-1.talweg")):
        assert list(model.filter(texts, keep=30, against=against)) == expected
    document = {"body": f"{texts[0]}\n\n{texts[1]}", "id": np.int64(7), "tags": np.arange(2)}
    [kept] = model.filter([document], field="body")
    both = model.score_batch(texts[:2])
    perplexity = pytest.approx(10 ** (-both.log10_prob.sum() / both.tokens.sum()), rel=1e-5)
    assert kept == {"body": document["body"], "id": 7, "tags": [0, 1], "perplexity": perplexity}
    assert model.score_documents([document["body"]]).perplexity[0] == perplexity


def test_words_and_vectors_are_the_commands():
    model = LanguageModel("lm-1.talweg")
    expected = printed("lm next -m lm-1.talweg the --top 0")
    assert model.next_words("the", 0) == [(row["word"], row["prob"]) for row in expected]
    assert sorted(model.vocabulary()) == sorted(row["word"] for row in expected)
    assert "the" in model and "zeppelin" not in model
    talweg.run("lm vectors", model=model, output="vectors.txt", space="prediction")
    rows = [line.split() for line in lines("vectors.txt")[1:]]
    words, matrix = model.vectors("prediction")
    assert words == [row[0] for row in rows]
    assert matrix == pytest.approx(np.array([row[1:] for row in rows], float), abs=1e-6)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: LanguageModel("none.talweg"), FileNotFoundError, "none.talweg"),
        (lambda: LanguageModel("test.txt"), talweg.ModelError, "ARPA"),
        (lambda: LanguageModel("wer-1.talweg"), talweg.ModelError, "wer"),
        (lambda: talweg.Reader("lm-1.talweg"), talweg.ModelError, "lm-1"),
        (lambda: LanguageModel("lm-1.talweg", fast=True), talweg.ModelError, "self-normalize"),
        (lambda: LanguageModel("lm-1.talweg", threads=0), talweg.UsageError, "threads"),
        (lambda: LanguageModel("lm-1.talweg").score_batch("the"), talweg.UsageError, "list"),
        (lambda: LanguageModel("ngram-1.talweg").vectors(), talweg.ModelError, "network"),
        (lambda: LanguageModel.train("train.txt", "m", epoch=1), talweg.UsageError, "`epochs`"),
        (lambda: LanguageModel.train("train.txt", "m", order=999), ValueError, "^`order` must"),
        (lambda: LanguageModel.train("train.txt", "m", arch="rnn"), ValueError, '"recurrent"'),
        (
            lambda: LanguageModel.train("train.txt", "m", arch="hybrid", pooling="max"),
            ValueError,
            '`arch="feedforward"`',
        ),
        (lambda: LanguageModel.train("train.txt", "no/m"), talweg.FileError, "folder"),
        (lambda: LanguageModel.train("the river rose", "m"), talweg.MissingFileError, "in a list"),
        (lambda: LanguageModel.train(["train.txt"], "m"), talweg.UsageError, "pathlib.Path"),
        (lambda: LanguageModel.train([], "m"), talweg.DataError, "^`text` is empty"),
        (lambda: LanguageModel.train(["a", ["b"]], "m"), talweg.DataError, "item 2"),
    ],
)
def test_errors_have_a_class_and_name_their_cause(call, kind, message):
    with pytest.raises(kind, match=message) as raised:
        call()
    assert isinstance(raised.value, talweg.TalwegError)


def test_warnings_are_logged(caplog, capfd):
    LanguageModel("lm-1.talweg").evaluate(["ganz fremde Wörter"])
    [record] = caplog.records
    assert record.name == "talweg" and "in `text` are out of vocabulary" in record.message
    assert capfd.readouterr() == ("", "")
