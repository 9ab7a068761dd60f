"""The jobs on two nodes, against the plain commands."""

import gzip
import json
import os
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
from ray_cluster import killing_a_worker, two_nodes
from support import lines, printed, records

import talweg
from talweg.ray import Scorer, filter_shards, predict_wer_shards
from talweg.ray.__main__ import main


@pytest.fixture(scope="module")
def cluster():
    if "TALWEG_LOOPBACK_ONLY" not in os.environ:
        pytest.skip("Ray runs only under tools/loopback.py")
    with two_nodes():
        yield


def write(name, rows):
    Path(name).parent.mkdir(exist_ok=True)
    content = "".join(json.dumps(row) + "\n" for row in rows).encode()
    Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)


def documents(count, most_lines):
    draw, texts = random.Random(0), lines("test.txt")
    return [
        {"id": number, "text": "\n".join(draw.choices(texts, k=draw.randint(0, most_lines)))}
        for number in range(count)
    ]


def written(folder):
    assert [path.name for path in Path(folder).glob("_*")] == ["_SUCCESS"]
    return [
        row
        for path in sorted(Path(folder).glob("0*"))
        for row in (pq.read_table(path).to_pylist() if path.suffix == ".parquet" else records(path))
    ]


def in_f32(rows):
    return [row | {"perplexity": np.float32(row["perplexity"])} for row in rows]


def test_a_killed_worker_loses_and_doubles_nothing(cluster):
    rows = documents(24_000, 20)
    for row in rows[::7]:
        row["extra"] = [row["id"], {"of": "any type"}]
    write("all.jsonl", rows)
    for shard in range(12):
        write(f"shards/{shard:02}.jsonl" + ".gz" * (shard % 2), rows[2000 * shard :][:2000])
    with killing_a_worker(Path("out")) as killed:
        counts = filter_shards("lm-1.talweg", "shards", "out", keep=30, min_perplexity=2)
    assert killed and counts == {"read": 24_000, "kept": 7200}
    expected = printed("lm filter -m lm-1.talweg all.jsonl --keep 30 --min-perplexity 2")
    assert written("out") == expected


@pytest.mark.parametrize("bounds", ["--keep 37", "--max-perplexity {middle}"])
def test_parquet_with_ties_and_an_empty_shard(cluster, bounds, monkeypatch):
    rows = documents(9000, 1)
    write("all.jsonl", rows)
    table = pa.Table.from_pylist(rows)
    for name, part in zip("abc", (table[:5000], table[:0], table[5000:]), strict=True):
        pq.write_table(part, f"{name}.parquet")
    middle = sorted(row["perplexity"] for row in printed("lm filter -m lm-1.talweg all.jsonl"))[
        4500
    ]
    bounds = bounds.format(middle=middle)
    arguments = f"ray filter -m lm-1.talweg a.parquet b.parquet c.parquet -o out {bounds}"
    monkeypatch.setattr("sys.argv", arguments.split())
    assert main() == 0
    expected = printed(f"lm filter -m lm-1.talweg all.jsonl {bounds}")
    assert in_f32(written("out")) == in_f32(expected)


def test_error_rates(cluster):
    rows = records("unchecked.jsonl")
    talweg.WerPredictor.train("checked.jsonl", "wer.talweg", steps=3)
    for shard in range(3):
        write(f"shards/{shard}.json", rows[shard * len(rows) // 3 : (shard + 1) * len(rows) // 3])
    assert predict_wer_shards("wer.talweg", "shards", "out") == {"read": len(rows)}
    expected = printed("wer predict -m wer.talweg unchecked.jsonl")
    assert written("out") == expected


def test_a_bad_shard_is_named(cluster):
    write("shards/a.jsonl", [{"text": "the river"}, {"body": "the river"}])
    with pytest.raises(talweg.DataError, match="a.jsonl, line 2"):
        filter_shards("lm-1.talweg", "shards", "out")
    assert not list(Path("out").iterdir())
    with pytest.raises(talweg.UsageError, match="not an empty folder"):
        filter_shards("lm-1.talweg", "shards", "shards")


def test_a_bare_fraction_and_a_taken_field_are_refused():
    with pytest.raises(talweg.UsageError, match="30% or 0.3%"):
        filter_shards("lm-1.talweg", "crawl.jsonl", "out", keep=0.3)
    batch = {"text": ["the river"], "perplexity": [1]}
    with pytest.raises(talweg.DataError, match="--prefix"):
        Scorer("lm-1.talweg")(batch)
    assert Scorer("lm-1.talweg", prefix="new_")(batch).keys() == {*batch, "new_perplexity"}


def test_the_scorer_in_a_pipeline(cluster):
    rows = documents(50, 3)
    write("all.jsonl", rows)
    expected = in_f32(printed("lm filter -m lm-1.talweg all.jsonl"))
    model = talweg.LanguageModel("lm-1.talweg")
    scored = ray.data.from_items(rows).map_batches(Scorer, fn_constructor_args=[model])
    assert in_f32(sorted(scored.take_all(), key=lambda row: row["id"])) == expected
    table = pa.Table.from_pylist(rows).to_pandas()
    assert in_f32(Scorer(model)(table).to_dict("records")) == expected
    assert in_f32(model.filter(table)) == expected
