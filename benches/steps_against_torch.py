"""A training step of the GRU, the text CNN and the signal CNN, beside PyTorch's.

usage: steps_against_torch.py
"""

import json
import sys
from pathlib import Path

from harness import PEER_ENVIRONMENT, report, run


def main() -> None:
    here = Path(__file__).parent
    bench = ("cargo", "bench", "--quiet", "--manifest-path", here.parent / "Cargo.toml")
    best: dict[tuple[str, str], dict[str, float]] = {}
    for _ in range(3):
        ours = run(*bench, "--bench", "steps")
        theirs = run(sys.executable, here / "torch_steps.py", environment=PEER_ENVIRONMENT)
        for name, result in (("talweg_ms", ours), ("torch_ms", theirs)):
            for line in map(json.loads, result.output.splitlines()):
                for precision in ("f32", "bf16"):
                    times = best.setdefault((line["network"], precision), {})
                    times[name] = min(times.get(name, line[precision]), line[precision])
    for (network, precision), times in best.items():
        report(network, precision=precision, **times, ratio=times["torch_ms"] / times["talweg_ms"])


if __name__ == "__main__":
    main()
