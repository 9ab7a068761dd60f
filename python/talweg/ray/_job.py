"""What the jobs share: a shard is a unit of work, and gives one file.

Ray runs a shard again if its worker dies. Its result is written whole under a fixed name, so
nothing is then lost or doubled.
"""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import ray.data

from talweg._inputs import PathName
from talweg.errors import MissingFileError, TalwegError, UsageError

COMPRESSED = (".gz", ".xz", ".zst", ".bz2")
IN_A_FOLDER = (".jsonl", ".json", ".parquet")


@dataclass
class Shard:
    source: Path
    result: Path
    scratch: Path

    @property
    def is_parquet(self) -> bool:
        return self.result.suffix == ".parquet"

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """A temporary file, which then takes the place of `path`."""
        temporary = self.scratch / uuid.uuid4().hex
        yield temporary
        os.replace(temporary, path)


@contextmanager
def shards_of(inputs: PathName | Sequence[PathName], output: PathName) -> Iterator[list[Shard]]:
    """Checks the paths, and ends a job that succeeds with an empty file `_SUCCESS`."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    sources = [file for path in given for file in _files(Path(path).absolute())]
    if not sources:
        raise UsageError("there are no shards. Name JSON Lines or Parquet files, or their folder")
    folder = Path(output).absolute()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{output} is not an empty folder. Name another output, or remove it")
    scratch = folder / "_scratch"
    scratch.mkdir(parents=True)
    try:
        yield [
            Shard(source, folder / _result_name(number, source, len(sources)), scratch)
            for number, source in enumerate(sources)
        ]
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    (folder / "_SUCCESS").touch()


def pinned(model: PathName, shards: Sequence[Shard]) -> str:
    """A copy that lasts as long as the job. It is read-only, so a machine's workers share it."""
    copy = shards[0].scratch / "model" / Path(model).name
    copy.parent.mkdir()
    shutil.copy(model, copy)
    copy.chmod(copy.stat().st_mode & 0o444)
    return str(copy)


def run_on_workers(
    make_worker: Callable[[], Callable[[Any], Any]],
    tasks: Sequence[Any],
    workers: int | None,
    threads: int,
) -> list[Any]:
    """Each actor calls `make_worker` once, and its result on tasks. Results keep their order."""
    if not ray.is_initialized():
        ray.init()
    cores = int(ray.cluster_resources().get("CPU", 0))
    if workers is None and threads > cores > 0:
        raise UsageError(f"a worker of {threads} threads does not fit the cluster's {cores} cores")
    rows = [
        {"number": number, "task": ray.cloudpickle.dumps(task)} for number, task in enumerate(tasks)
    ]
    done = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
        _Actor,
        fn_constructor_args=[make_worker],
        num_cpus=threads,
        compute=ray.data.ActorPoolStrategy(
            size=min(len(rows), workers or max(1, cores // threads)),
            max_tasks_in_flight_per_actor=1,
        ),
    )
    results = {}
    for row in done.iter_rows():
        results[row["number"]] = result = ray.cloudpickle.loads(row["result"])
        if isinstance(result, TalwegError):
            raise result
    return [results[number] for number in range(len(tasks))]


class _Actor:
    def __init__(self, make_worker: Callable[[], Callable[[Any], Any]]) -> None:
        self.work = make_worker()

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            result = self.work(ray.cloudpickle.loads(row["task"]))
        except TalwegError as error:
            # Raised here, it would reach the user inside Ray's tracebacks.
            result = error
        return {"number": row["number"], "result": ray.cloudpickle.dumps(result)}


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        named = (own for own in path.iterdir() if not own.name.startswith((".", "_")))
        return sorted(own for own in named if _plain(own).suffix.lower() in IN_A_FOLDER)
    if not path.exists():
        raise MissingFileError(f"there is no file or folder {path}")
    return [path]


def _plain(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def _result_name(number: int, source: Path, count: int) -> str:
    suffix = ".parquet" if source.suffix.lower() == ".parquet" else ".jsonl"
    return f"{number:0{max(5, len(str(count)))}}-{_plain(source).stem}{suffix}"
