"""Each task from Python's own data, against the command on files."""

import csv
import json
import pickle
import wave
from pathlib import Path

import numpy as np
import pytest
from support import lines, printed, records, same_bytes

import talweg


def test_translation():
    source, target = lines("pairs.en"), lines("pairs.fr")
    pairs = "--source pairs.en --target pairs.fr"
    printed(f"tm train {pairs} --dev pairs.en pairs.fr -o cli.talweg --steps 10")
    model = talweg.TranslationModel.train(source, target, "own", dev=(source, target), steps=10)
    assert same_bytes(model, "cli.talweg")
    assert model.score(source, target) == printed(f"tm score -m own {pairs}")
    assert [model.evaluate(source, target)] == printed(f"tm eval -m own {pairs}")


def test_rescoring():
    rows = [line.split(" ||| ") for line in lines("test.nbest")]
    nbest = [{"id": row[0], "text": row[1], "score": float(row[3])} for row in rows]
    references, model = lines("test.txt"), talweg.LanguageModel("ngram-1.talweg")
    rescorer = talweg.Rescorer.tune(nbest, references, "w.json", models=[model], metric="wer")
    best = rescorer.apply(nbest)
    first = {row["id"]: row["text"] for row in reversed(nbest)}
    before = talweg.wer(references, [first[row["id"]] for row in best])["wer"]
    after = talweg.wer(references, [row["text"] for row in best])["wer"]
    assert after < before
    assert after in [
        pytest.approx(value) for value in rescorer.evaluate(nbest, references).values()
    ]


def test_metrics_worked_by_hand():
    assert talweg.wer(["u1 a b c", "u2 d"], ["u1 a x", "u2 d"])["wer"] == pytest.approx(2 / 6)
    assert talweg.bleu(["a b c d e"], ["a b c d"])["bleu"] == pytest.approx(100 * np.exp(-0.25))


def test_error_rates_from_arrays_are_those_from_files():
    random, in_files, in_arrays = np.random.default_rng(0), [], []
    for number, record in enumerate(records("checked.jsonl")[:60]):
        samples = random.normal(0, 100 * (1 + number), 4000).astype(np.int16)
        with wave.open(f"{number}.wav", "wb") as out:
            out.setparams((1, 2, 8000, 0, "NONE", ""))
            out.writeframes(samples.tobytes())
        del record["duration"]
        in_files.append(record | {"audio": f"{number}.wav", "sampling_rate": 8000})
        forms = [samples, samples / 32768, np.stack([samples] * 2), np.stack([samples] * 2, 1)]
        in_arrays.append(record | {"audio": forms[number % 4], "sampling_rate": 8000})
    Path("m.jsonl").write_text("".join(json.dumps(record) + "\n" for record in in_files))
    model = talweg.WerPredictor.train(in_arrays, "own", steps=3)
    assert model.info()["inputs"]["audio"]
    expected = printed("wer predict -m own m.jsonl")
    assert model.predict("m.jsonl") == expected
    assert model.predict(in_arrays) == [
        {key: value for key, value in record.items() if key != "audio"} for record in expected
    ]
    assert model.evaluate(in_arrays)["mae"] == printed("wer eval -m own m.jsonl")[0]["mae"]
    for wrong, cause in [
        ({"audio": np.zeros(9)}, "sampling_rate"),
        ({"audio": {"array": np.full(9, 999.0), "sampling_rate": 8000}}, "between -1 and 1"),
    ]:
        with pytest.raises(talweg.DataError, match=f"item 1.*{cause}"):
            model.predict([{"pred_text": "a"} | wrong])


def test_clauses():
    with open("klauseln.csv", encoding="utf-8", newline="") as file:
        clauses = list(csv.DictReader(file))
    words = sorted({word for clause in clauses for word in clause["text"].lower().split()})
    matrix = np.random.default_rng(0).integers(-8, 8, (len(words), 6)) / 8
    rows = (" ".join([word, *map(str, row)]) for word, row in zip(words, matrix, strict=True))
    Path("v.txt").write_text("\n".join(rows), encoding="utf-8")
    printed("clause train klauseln.csv -o cli.talweg --steps 5 --vectors v.txt")
    for vectors in ((words, matrix), dict(zip(words, matrix, strict=True))):
        model = talweg.ClauseTagger.train(clauses, "own", steps=5, vectors=vectors)
        assert same_bytes(model, "cli.talweg")
    assert model.tag(clauses) == printed("clause tag -m own klauseln.csv")
    assert [model.evaluate(clauses)] == printed("clause eval -m own klauseln.csv")
    text = Path("brief.txt").read_text(encoding="utf-8")
    found, expected = model.tag_text(text), printed("clause tag -m own brief.txt")
    assert [own["probabilities"] for own in found] == [own["probabilities"] for own in expected]
    assert all(text[own["begin"] : own["end"]] == own["text"] for own in found)


def test_the_english_tagger_needs_no_file():
    model = pickle.loads(pickle.dumps(talweg.ClauseTagger()))
    found = model.tag_text(Path("essay.txt").read_text(encoding="utf-8"))
    assert found == printed("clause tag essay.txt")
    assert "STATE" in model.info()["labels"]


def test_reading():
    questions = records("bookings.jsonl")
    printed("read train bookings.jsonl -o cli.talweg --steps 5")
    model = talweg.Reader.train(questions, "own", steps=5)
    assert same_bytes(model, "cli.talweg")
    assert model.answer(questions) == printed("read answer -m own bookings.jsonl")
    assert [model.evaluate(questions, masked=0)] == printed(
        "read eval -m own bookings.jsonl --masked 0"
    )
    asked = model.explain(["Monday, please."], question=["Which day?", "-Where to?"])
    assert [own["question"] for own in asked] == ["Which day?", "-Where to?"]
    assert asked[0]["words"][0]["word"] == "Monday"


def test_an_open_model_needs_its_file_no_more():
    model, expected = (
        talweg.Reader("read-1.talweg"),
        printed("read answer -m read-1.talweg bookings.jsonl"),
    )
    Path("read-1.talweg").rename("moved.talweg")
    assert model.answer("bookings.jsonl") == expected
