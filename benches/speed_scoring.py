"""The parts of speed.py that score text: fast beside KenLM, and exact beside PyTorch."""

import random
from collections.abc import Callable
from pathlib import Path

from harness import AVX2, TALWEG, Run, Setting, Table, median, run, talweg, write_lines
from ngram_against_kenlm import kenlm_perplexity
from speed_training import default_model, peer, trained

TOKENS = 5_000_000


def in_turns(commands: list[Callable[[], Run]], turns: int = 5) -> list[Run]:
    """The median run of each."""
    runs = [[command() for command in commands] for _ in range(turns)]
    return [median(list(own)) for own in zip(*runs, strict=True)]


def megabytes(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:.0f} MB"


def opening(setting: Setting, model: Path, *flags: str) -> str:
    """The whole command on one short line."""
    line = setting.folder / "line.txt"
    line.write_text("the end\n")
    [found] = in_turns([lambda: talweg("lm", "score", "-m", model, line, *flags)], 9)
    return f"{1e3 * found.seconds:.0f} ms"


def fast_error(model: Path, text: Path) -> str:
    """The mean absolute difference between fast and exact log10 scores, over all tokens."""

    def scores(*flags: str) -> list[float]:
        lines = talweg("lm", "score", "-m", model, text, "--words", *flags).records
        return [word["log10_prob"] for line in lines for word in line["words"]]

    pairs = list(zip(scores("--fast"), scores("--precision", "f32"), strict=True))
    return f"{sum(abs(fast - exact) for fast, exact in pairs) / len(pairs):.3f}"


def kenlm_model(setting: Setting) -> Path:
    arpa, binary = setting.folder / "5gram.arpa", setting.folder / "5gram.bin"
    if not binary.exists():
        text = ("--text", setting.folder / "train.txt", "--arpa", arpa)
        run(setting.kenlm / "lmplz", "-o", 5, "-S", "4G", "-T", setting.folder, *text)
        run(setting.kenlm / "build_binary", arpa, binary)
        arpa.unlink()
    return binary


def fast(setting: Setting) -> Table:
    model, figures = trained(setting, "fast", "--self-normalize", "--time-limit", "10m")
    binary, query = kenlm_model(setting), setting.kenlm / "query"
    dev, test, long, junk = (setting.folder / f"{n}.txt" for n in ("valid", "test", "long", "junk"))
    unseen = dev.read_text() + test.read_text()
    tokens = len(unseen.split()) + unseen.count("\n")
    copies = TOKENS // tokens + 1
    long.write_text(unseen * copies)
    words = test.read_text().split()
    random.Random(0).shuffle(words)
    write_lines(junk, (" ".join(words[at : at + 20]) for at in range(0, len(words), 20)))

    score = (TALWEG, "lm", "score", "-m", model, long, "--fast", "--quiet", "--threads")
    runs = in_turns(
        [
            lambda: run(query, "-v", "sentence", binary, source=long),
            lambda: run(*score, 1),
            lambda: run(*score, 1, environment=AVX2),
            lambda: run(*score, setting.threads),
        ]
    )
    theirs, one, avx2, many = (f"{copies * tokens / own.seconds / 1e6:.2f}M" for own in runs)
    perplexity = kenlm_perplexity(run(query, "-v", "summary", binary, source=test))
    perplexities = (perplexity, figures["perplexity_without_oovs"])
    return [
        ["", "KenLM", "talweg `--fast`"],
        ["tokens/s, one thread", theirs, one],
        ["the same, without AVX-512", "", avx2],
        [f"tokens/s, {setting.threads} threads", "", many],
        ["test perplexity without OOVs", *(f"{each:.1f}" for each in perplexities)],
        ["fast less exact, mean absolute log10", "", fast_error(model, test)],
        ["the same, on shuffled words", "", fast_error(model, junk)],
        ["file", megabytes(binary), megabytes(model)],
        ["opening it and scoring a line", "", opening(setting, model, "--fast")],
        ["time to train", "", f"{figures['seconds']:.0f} s"],
    ]


def exact(setting: Setting) -> Table:
    """The peer times its network alone, whose speed does not depend on how well it is trained."""
    model, small = default_model(setting)[0], setting.folder / "quantized.talweg"
    talweg("lm", "quantize", "-m", model, "-o", small)
    text = (setting.folder / "test.txt", "--threads", setting.threads, "--json", "--quiet")
    cases: list[tuple[str, Path, str, dict[str, str]]] = [
        ("talweg", model, "auto", {}),
        ("`--precision f32`", model, "f32", {}),
        ("without AVX-512", model, "auto", AVX2),
        ("after `lm quantize`", small, "auto", {}),
    ]

    def evaluation(path: Path, precision: str, variables: dict[str, str]) -> Callable[[], Run]:
        command = (TALWEG, "lm", "eval", "-m", path, *text, "--precision", precision)
        return lambda: run(*command, environment=variables)

    speeds = [peer(setting, "--steps", 10)["score_words_per_s"]]
    runs = in_turns([evaluation(*case[1:]) for case in cases], 9)
    theirs = max(*speeds, peer(setting, "--steps", 10)["score_words_per_s"])
    table = [
        ["", "words/s", "ratio", "test perplexity without OOVs", "file", "opening it"],
        ["PyTorch", f"{theirs / 1e3:.1f}k", "", "", "", ""],
    ]
    for (name, path, *_), own in zip(cases, runs, strict=True):
        speed = own.result["tokens"] / own.seconds
        perplexity = own.result["perplexity_without_oovs"]
        figures = [f"{speed / 1e3:.0f}k", f"{speed / theirs:.1f}", f"{perplexity:.2f}"]
        table.append([name, *figures, megabytes(path), opening(setting, path)])
    return table
