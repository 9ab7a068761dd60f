"""`talweg wer predict` over shards."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from talweg import UsageError, WerPredictor
from talweg._inputs import PathName
from talweg.options import WerPredict
from talweg.ray._job import Shard, pinned, run_on_workers, shards_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


def predict_wer_shards(
    model: PathName,
    inputs: PathName | Sequence[PathName],
    output: PathName,
    *,
    workers: int | None = None,
    **options: "Unpack[WerPredict]",
) -> dict[str, int]:
    """Writes each manifest to the folder `output`, with its `predicted_wer` added.

    `options` are those of `WerPredictor.predict`, and each worker has one thread unless `threads`
    says more. Returns how many utterances were `read`.
    """
    threads = options.pop("threads", 1) or 1
    opened = WerPredictor(model, threads=threads)
    with shards_of(inputs, output) as shards:
        if any(shard.is_parquet for shard in shards):
            raise UsageError("manifests must be JSON Lines, CSV or TSV, and not Parquet")
        path = pinned(opened, shards)
        counts = run_on_workers(partial(_Worker, path, threads, options), shards, workers, threads)
    return {"read": sum(counts)}


class _Worker:
    def __init__(self, path: str, threads: int, options: Mapping[str, Any]) -> None:
        self.model, self.options = WerPredictor(path, threads=threads), options

    def __call__(self, shard: Shard) -> int:
        lines = self.model._call("predict", [shard.source], self.options).json_lines()
        with shard.writing(shard.result) as target, target.open("wb") as out:
            out.writelines(line.encode() + b"\n" for line in lines)
        with shard.result.open("rb") as written:
            return sum(1 for _ in written)
