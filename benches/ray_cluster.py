"""Two Ray nodes on this machine, for the tests and for ray_overhead.py."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import ray
import ray.data
from ray.cluster_utils import Cluster


@contextmanager
def two_nodes() -> Iterator[None]:
    """Each has one core."""
    if "TALWEG_LOOPBACK_ONLY" not in os.environ:
        sys.exit("run this under tools/loopback.py")
    node = {"num_cpus": 1, "object_store_memory": 100 << 20}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        cluster.add_node(**node)
        ray.init(cluster.address)
        yield
    finally:
        ray.shutdown()
        cluster.shutdown()


@contextmanager
def killing_a_worker(output: Path) -> Iterator[list[int]]:
    """Kills one at work, once the job has written something. The list gets its process id."""
    import psutil  # Ray brings it along.

    killed: list[int] = []
    ended = threading.Event()

    def watch() -> None:
        while not killed and not ended.wait(0.02):
            with suppress(psutil.Error, OSError):
                if any(output.rglob("0*")):
                    for process in psutil.Process().children(recursive=True):
                        if any("_scratch" in own.path for own in process.open_files()):
                            process.kill()
                            killed.append(process.pid)
                            break

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield killed
    finally:
        ended.set()
        watcher.join()
