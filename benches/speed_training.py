"""The parts of speed.py that train a language model, beside PyTorch."""

import json
import sys
from pathlib import Path
from typing import Any

from harness import PEER_ENVIRONMENT, Setting, Table, run, talweg


def peer(setting: Setting, *flags: object) -> Any:
    """Runs it at its faster precision, which a short trial on the dev text finds."""
    texts, script = setting.packed_texts(), Path(__file__).with_name("torch_lm.py")

    def call(*arguments: object) -> Any:
        command = (sys.executable, script, *arguments, "--threads", setting.threads)
        return run(*command, environment=PEER_ENVIRONMENT).result

    def trial(precision: list[str]) -> float:
        return float(call(*[texts[1]] * 3, "--steps", 10, *precision)["train_words_per_s"])

    choice = setting.folder / "peer-precision.json"
    if not choice.exists():
        choice.write_text(json.dumps(max([[], ["--f32"]], key=trial)))
    return call(*texts, *json.loads(choice.read_text()), *flags)


def trained(setting: Setting, name: str, *flags: object) -> tuple[Path, Any]:
    """A model, and the figures of its training with its test perplexity."""
    model, figures = setting.folder / f"{name}.talweg", setting.folder / f"{name}.json"
    if not figures.exists():
        train, dev, test = setting.packed_texts()
        command = ("lm", "train", train, "--dev", dev, "-o", model, "--threads", setting.threads)
        training = talweg(*command, *flags)
        measured = {"seconds": training.seconds, "peak_megabytes": training.peak_megabytes}
        scores = talweg("lm", "eval", "-m", model, test).result
        figures.write_text(json.dumps(training.result | measured | scores))
    return model, json.loads(figures.read_text())


def default_model(setting: Setting) -> tuple[Path, Any]:
    return trained(setting, "default", "--time-limit", "5m")


def five_minutes(setting: Setting) -> Table:
    own = default_model(setting)[1]
    return [
        ["test perplexity without OOVs", "epochs", "words/s", "GFLOP/s", "peak memory"],
        [
            f"{own['perplexity_without_oovs']:.1f}",
            f"{own['epochs']:.1f}",
            f"{own['words_per_second'] / 1e3:.0f}k",
            f"{own['gflops']:.0f}",
            f"{own['peak_megabytes']:.0f} MB",
        ],
    ]


def race(setting: Setting) -> Table:
    """The peer trains for an epoch, and talweg gets a quarter of that time."""
    theirs = peer(setting)
    print(theirs, file=sys.stderr)
    limit = f"{theirs['seconds'] // 4:.0f}s"
    ours = trained(setting, f"race-{limit}", "--time-limit", limit)[1]
    perplexities = (theirs["perplexity_known"], ours["perplexity_without_oovs"])
    return [
        ["", "PyTorch", "talweg"],
        ["test perplexity without OOVs", *(f"{each:.1f}" for each in perplexities)],
        ["time to train", *(f"{each['seconds']:.0f} s" for each in (theirs, ours))],
    ]
