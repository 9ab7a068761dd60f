"""`talweg lm filter` over shards."""

import itertools
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from talweg import DataError, LanguageModel, UsageError
from talweg._inputs import PathName
from talweg.ray._job import Shard, pinned, run_on_workers, shards_of
from talweg.ray._scorer import Scorer

ROWS_AT_ONCE = 4096


@dataclass
class Bounds:
    least: float | None
    most: float | None

    def passing(self, perplexities: NDArray[np.float32]) -> NDArray[np.bool_]:
        least, most = self.least or 0, math.inf if self.most is None else self.most
        return (perplexities >= np.float32(least)) & (perplexities <= np.float32(most))


def filter_shards(
    model: PathName,
    inputs: PathName | Sequence[PathName],
    output: PathName,
    *,
    keep: float | str | None = None,
    min_perplexity: float | None = None,
    max_perplexity: float | None = None,
    field: str = "text",
    prefix: str = "",
    fast: bool = False,
    workers: int | None = None,
    threads: int = 1,
) -> dict[str, int]:
    """Writes the documents that pass to the folder `output`, in a file for each shard.

    `inputs` are JSON Lines or Parquet files, or folders of them. `keep` is a percentage of the
    whole corpus. By default, workers of `threads` cores fill the cluster. Returns how many
    documents were `read` and `kept`.
    """
    share = None if keep is None else _share(keep)
    if min_perplexity and max_perplexity is not None and min_perplexity > max_perplexity:
        raise UsageError("--min-perplexity is above --max-perplexity")
    opened = LanguageModel(model, fast=fast, threads=threads)
    bounds = Bounds(min_perplexity, max_perplexity)
    with shards_of(inputs, output) as shards:
        path = pinned(opened, shards)
        scorer = partial(Scorer, path, field, prefix=prefix, threads=threads, fast=fast)
        worker = partial(_Worker, scorer, bounds if share is None else None)
        results = run_on_workers(worker, shards, workers, threads)
        if share is not None:
            everything = np.concatenate(results)
            chosen = best(everything, bounds.passing(everything), share)
            parts = np.split(chosen, np.cumsum([len(own) for own in results])[:-1])
            tasks = list(zip(shards, parts, strict=True))
            results = run_on_workers(lambda: lambda task: _select(*task), tasks, workers, 1)
    return {"read": sum(own[0] for own in results), "kept": sum(own[1] for own in results)}


def _share(keep: float | str) -> float:
    try:
        percent = float(str(keep).removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent <= 100:
        raise UsageError(f"--keep is a percentage from 0 to 100, not {keep}")
    if 0 < percent < 1 and not str(keep).endswith("%"):
        raise UsageError(
            f"--keep {keep} may be a share or a percentage. Write {100 * percent:g}% or {keep}%"
        )
    return percent / 100


def best(
    perplexities: NDArray[np.float32], passing: NDArray[np.bool_], share: float
) -> NDArray[np.bool_]:
    """Of documents that tie at the cut, the first are kept."""
    wanted, ranks = math.floor(share * len(perplexities) + 0.5), perplexities[passing]
    if wanted >= len(ranks):
        return passing
    ranks.partition(wanted)
    chosen: NDArray[np.bool_] = passing & (perplexities < ranks[wanted])
    ties = np.flatnonzero(passing & (perplexities == ranks[wanted]))
    chosen[ties[: wanted - chosen.sum()]] = True
    return chosen


class _Worker:
    """Scores a shard. With `bounds` it finishes it; without, it returns the perplexities."""

    def __init__(self, make_scorer: "partial[Scorer]", bounds: Bounds | None) -> None:
        self.scorer, self.bounds = make_scorer(), bounds

    def __call__(self, shard: Shard) -> Any:
        score = self.score_parquet if shard.is_parquet else self.score_records
        with shard.writing(_scored(shard)) as path:
            perplexities = score(shard.source, path)
        if self.bounds is None:
            return perplexities
        counts = _select(shard, self.bounds.passing(perplexities))
        _scored(shard).unlink(missing_ok=True)
        return counts

    def score_records(self, source: Path, target: Path) -> NDArray[np.float32]:
        """By the command itself, since Arrow would give all records the same fields and types."""
        options = {"field": self.scorer.field, "prefix": self.scorer.prefix}
        perplexities = []
        with target.open("wb") as out:
            for line in self.scorer.model._filter(source, None, options).json_lines():
                out.write(line.encode() + b"\n")
                perplexities.append(json.loads(line)[self.scorer.column])
        return np.array(perplexities, np.float32)

    def score_parquet(self, source: Path, target: Path) -> NDArray[np.float32]:
        try:
            with pq.ParquetFile(source) as file:
                schema = self.scorer(file.schema_arrow.empty_table()).schema
                with pq.ParquetWriter(target, schema) as out:
                    for batch in file.iter_batches(ROWS_AT_ONCE):
                        out.write_table(self.scorer(pa.Table.from_batches([batch])))
        except (DataError, pa.ArrowInvalid) as error:
            raise DataError(f"{source}: {error}") from None
        return np.array(pq.read_table(target, columns=[self.scorer.column])[0], np.float32)


def _scored(shard: Shard) -> Path:
    return shard.scratch / shard.result.name


def _select(shard: Shard, chosen: NDArray[np.bool_]) -> tuple[int, int]:
    """Writes the result. Returns how many documents were read and kept."""
    with shard.writing(shard.result) as target:
        if shard.is_parquet:
            with (
                pq.ParquetFile(_scored(shard)) as file,
                pq.ParquetWriter(target, file.schema_arrow) as out,
            ):
                rest = chosen
                for batch in file.iter_batches(ROWS_AT_ONCE):
                    own, rest = np.split(rest, [len(batch)])
                    out.write_batch(batch.filter(own))
        else:
            with _scored(shard).open("rb") as lines, target.open("wb") as kept:
                kept.writelines(itertools.compress(lines, chosen))
    return len(chosen), int(chosen.sum())
