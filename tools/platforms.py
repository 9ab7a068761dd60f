"""Checks talweg for other machines, as far as x86-64 Linux can.

usage: platforms.py [PLATFORM...]

The PLATFORMs are arm, linux, windows and mac. Needs micromamba, maturin, a release build, and
Debian's qemu-user, gcc-mingw-w64-x86-64, wine and wine64.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import release
from check_install import check_jobs, pip_jobs
from toolchain import ARM, C_TOOLS, MAC, PREFIX, ROOT, WINDOWS, X86, run, variables_for

NATIVE = [ROOT / "target" / "release" / "talweg"]
PYTHONS = ("3.10", "3.15")
# The first has no dot products, as on a Raspberry Pi 4. The second is Graviton 2's.
ARM_CORES = ("cortex-a72", "neoverse-n1")
MODELS = {
    "--hidden 256": "",
    "--self-normalize": "--fast",
    "--arch ngram": "",
}
# Of a line's log10 probability. In int8, a last bit may round to another level.
TOLERANCES = {"f32": 1e-3, "auto": 2e-2}
# Rust's library calls this function, which Wine lacks before version 9.
RANDOM_BYTES = """
int SystemFunction036(void *, unsigned long);
int ProcessPrng(void *bytes, unsigned long long count) { return SystemFunction036(bytes, count); }
"""


def talweg(program: Sequence[object], folder: Path, arguments: str) -> list[Any]:
    words = [*map(str, program), *arguments.split(), "--json", "--quiet"]
    return list(map(json.loads, subprocess.check_output(words, cwd=folder).splitlines()))


def scores_agree(other: Sequence[object], folder: Path) -> None:
    """Each of the two programs trains each kind of model, and both score with it."""
    for trainer in (NATIVE, other):
        for kind, scoring in MODELS.items():
            steps = "" if "ngram" in kind else "--steps 20 --batch-size 64"
            talweg(trainer, folder, f"lm train train.txt -o model.talweg {kind} {steps}")
            for precision, tolerance in TOLERANCES.items():
                command = f"lm score -m model.talweg test.txt {scoring} --precision {precision}"
                pairs = zip(*(talweg(own, folder, command) for own in (NATIVE, other)), strict=True)
                most = max(abs(a["log10_prob"] - b["log10_prob"]) for a, b in pairs)
                print(f"{kind}, {precision}: scores differ by at most {most:.1g}", flush=True)
                if not most <= tolerance:
                    sys.exit("that is too much")
    tagged = (talweg(own, folder, "clause tag essay.txt") for own in (NATIVE, other))
    if any(a["predicted_label"] != b["predicted_label"] for a, b in zip(*tagged, strict=True)):
        sys.exit("the clause types differ")


def arm(folder: Path) -> None:
    program = release.build(ARM)
    # With the program among the packages, its dependencies are not built a second time.
    packages = [f"--package=talweg-{name}" for name in ("cli", "kernels", "nn")]
    tests = [f"--test={name}" for name in ("kernels", "twins", "parts", "pytorch", "file")]
    (libraries,) = (PREFIX / "lib" / "gcc" / C_TOOLS[ARM]).iterdir()
    system = ["-L", str(PREFIX / C_TOOLS[ARM] / "sysroot"), "-E", f"LD_LIBRARY_PATH={libraries}"]
    for core in ARM_CORES:
        qemu = ["qemu-aarch64", "-cpu", core, *system]
        runner = {"CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER": " ".join(qemu)}
        variables = variables_for(ARM) | runner
        run("cargo", "test", "--release", "--locked", *packages, *tests, variables=variables)
        scores_agree([*qemu, program], folder)


def linux(folder: Path) -> None:
    scores_agree([release.build(X86)], folder)
    wheel = max(release.DIST.glob("*manylinux*x86_64.whl"), key=lambda own: own.stat().st_mtime)
    for version in PYTHONS:
        python = ["-p", folder / version, "-c", "conda-forge", f"python={version}", "pip"]
        run("micromamba", "create", "--quiet", "--yes", *python)
        check_jobs(version, pip_jobs(folder, folder / version / "bin", wheel, "numpy>=2"))


def windows(folder: Path) -> None:
    # conda-forge has Rust's library for Microsoft's linker alone, so it is built from its source.
    variables = variables_for(WINDOWS) | {
        "CARGO_TARGET_DIR": str(ROOT / "target" / "windows"),
        "RUSTC_BOOTSTRAP": "1",
        "CARGO_UNSTABLE_BUILD_STD": "std,panic_unwind",
        "CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER": "wine",
    }
    libraries = PREFIX / "lib" / "rustlib"
    (libraries / WINDOWS / "lib").mkdir(parents=True, exist_ok=True)
    for source in (libraries / "src/rust/library/rtstartup").glob("*.rs"):
        flags = ["--target", WINDOWS, "--emit=obj", "--out-dir", libraries / WINDOWS / "lib"]
        run("rustc", source, *flags, variables=variables)

    (folder / "random.c").write_text(RANDOM_BYTES)
    compiler = f"{C_TOOLS[WINDOWS]}-gcc"
    run(compiler, "-shared", "random.c", "-o", "bcryptprimitives.dll", folder=folder)
    wine = {"WINEPATH": str(folder), "WINEDEBUG": "-all", "WINEPREFIX": str(folder / "wine")}
    tests = ["--package=talweg-cli", "--test=cli"]
    run("cargo", "test", "--release", "--locked", *tests, variables=variables | wine)
    program = ROOT / "target" / "windows" / WINDOWS / "release" / "talweg.exe"
    scores_agree(["env", *map("=".join, wine.items()), "wine", program], folder)


def mac(_: Path) -> None:
    """The Rust alone. Compiling the C libraries, and linking, need Apple's SDK."""
    idle = {f"{tool}_{MAC}": "true" for tool in ("CC", "AR")}
    run("cargo", "check", "--release", "--locked", variables=variables_for(MAC) | idle)


if __name__ == "__main__":
    platforms = {own.__name__: own for own in (arm, linux, windows, mac)}
    if not platforms.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    for name in sys.argv[1:] or platforms:
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(ROOT / "samples", folder, dirs_exist_ok=True)
            platforms[name](Path(folder))
