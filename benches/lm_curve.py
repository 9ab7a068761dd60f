"""Test perplexity against seconds, and scoring speed: the default model and a PyTorch LSTM.

Needs an idle machine, and torch for the peer. Flags that it does not know go to torch_rnn_lm.py.
"""

import argparse
import sys
from pathlib import Path

from harness import PEER_ENVIRONMENT, median, parts, report, run, talweg


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path, help="a folder with {train,valid,test}.txt.xz")
    parser.add_argument("folder", type=Path, help="for the models")
    parser.add_argument("--ours", type=int, nargs="*", default=[10, 20, 45, 120, 300])
    parser.add_argument("--theirs", type=int, nargs="*", default=[45, 120, 300])
    arguments, peer_flags = parser.parse_known_args()
    train, dev, test = parts(arguments.data / "{}.txt.xz", "valid")

    for seconds in arguments.theirs:
        script = Path(__file__).with_name("torch_rnn_lm.py")
        command = (sys.executable, script, train, test, "--seconds", seconds, *peer_flags)
        report("PyTorch", limit=seconds, **run(*command, environment=PEER_ENVIRONMENT).result)

    for seconds in arguments.ours:
        model = arguments.folder / f"{seconds}s.talweg"
        training = talweg("lm", "train", train, "--dev", dev, "-o", model, "--time-limit", seconds)
        scoring = median([talweg("lm", "eval", "-m", model, test) for _ in range(9)])
        report(
            "talweg",
            limit=seconds,
            seconds=training.seconds,
            perplexity=scoring.result["perplexity_without_oovs"],
            score_words_per_s=scoring.result["tokens"] / scoring.seconds,
        )


if __name__ == "__main__":
    main()
