"""What four minutes buy on a large text, and how much of a training step is serial.

usage: lm_large.py DATA FOLDER [PART...]

DATA is a folder with train.txt.xz. FOLDER needs 10 GB. The PARTs are sizes and serial.
The large texts are copies of that text, so they show time and memory, and not perplexity.
"""

import lzma
import resource
import sys
from pathlib import Path

from harness import report, talweg

TOKENS = (100_000_000, 1_000_000_000)
# What five minutes on many cores would choose.
LARGE_NETWORK = "--embedding-dim 160 --hidden 320 --output-dim 160 --shortlist 960 --classes 512"
STEPS = (40, 200)


def sizes(text: bytes, folder: Path) -> None:
    path, model = folder / "large.txt", folder / "large.talweg"
    tokens_of_a_copy = text.count(b" ") + 2 * text.count(b"\n")
    for tokens in TOKENS:
        with path.open("wb") as file:
            file.writelines([text] * -(-tokens // tokens_of_a_copy))
        training = talweg("lm", "train", path, "-o", model, "--time-limit", "4m")
        facts = talweg("info", model).result
        kept = {key: facts[key] for key in ("counted_tokens", "bytes")}
        report("size", peak_megabytes=training.peak_megabytes, **kept, **training.result)
        path.unlink()


def serial(text: bytes, folder: Path) -> None:
    """With two threads, one is idle whenever the other has work that it cannot share. So idle time
    over busy time bounds the serial share. Two lengths of run cancel all but the steps."""
    path = folder / "short.txt"
    path.write_bytes(text[: text.index(b"\n", 2_000_000) + 1])
    flags = f"{LARGE_NETWORK} --tree frequency --batch-size 4096 --threads 2".split()

    def busy_and_idle(steps: int) -> tuple[float, float]:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        training = talweg("lm", "train", path, "-o", folder / "m", "--steps", steps, *flags)
        busy = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return busy, 2 * training.seconds - busy

    short, long = map(busy_and_idle, STEPS)
    share = (long[1] - short[1]) / (long[0] - short[0])
    report("serial", share=share, speed_up_on_16_cores=1 / (share + (1 - share) / 16))


if __name__ == "__main__":
    tasks = {own.__name__: own for own in (sizes, serial)}
    if len(sys.argv) < 3 or not tasks.keys() >= set(sys.argv[3:]):
        sys.exit(__doc__)
    corpus = lzma.decompress(Path(sys.argv[1], "train.txt.xz").read_bytes())
    for task in sys.argv[3:] or tasks:
        tasks[task](corpus, Path(sys.argv[2]))
