"""The parts of speed.py that run on one thread and need no data: training steps, and kernels."""

import sys
from pathlib import Path

from harness import AVX2, PEER_ENVIRONMENT, Run, Setting, Table, run

HERE = Path(__file__).parent


def cargo_bench(name: str, environment: dict[str, str] | None = None) -> Run:
    manifest = ("--manifest-path", HERE.parent / "Cargo.toml")
    return run("cargo", "bench", "--quiet", *manifest, "--bench", name, environment=environment)


def steps(_: Setting) -> Table:
    """Each side's best time, at its faster precision."""
    best: dict[str, list[float]] = {}
    for _turn in range(2):
        theirs = run(sys.executable, HERE / "torch_steps.py", environment=PEER_ENVIRONMENT)
        for side, result in enumerate([theirs, cargo_bench("steps"), cargo_bench("steps", AVX2)]):
            for line in result.records:
                times = best.setdefault(line["network"], [float("inf")] * 3)
                times[side] = min(times[side], line["f32"], line["bf16"])
    return [["network", "PyTorch", "talweg", "ratio", "talweg without AVX-512"]] + [
        [name, f"{peer:.0f} ms", f"{ours:.0f} ms", f"{peer / ours:.2f}", f"{avx2:.0f} ms"]
        for name, (peer, ours, avx2) in best.items()
    ]


def kernels(_: Setting) -> Table:
    cells: dict[str, dict[str, str]] = {}
    for line in cargo_bench("kernels").records:
        row = cells.setdefault(f"{line['kernel']}, {line['unit']}", {})
        row[line["instructions"]] = f"{line['speed']} ({line['share']:.0%})"
    sets = list(dict.fromkeys(name for row in cells.values() for name in row))
    rows = [[kernel, *(row.get(name, "") for name in sets)] for kernel, row in cells.items()]
    return [["kernel", *sets], *rows]
