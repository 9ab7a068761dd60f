"""Builds the program's archive and the wheel for a Rust target, into dist/.

usage: release.py TARGET

Needs maturin. Linux targets are built with the compilers of toolchain.py, so that they run on old
systems. Any other is built on its own system, with that one's Rust.
"""

import os
import sys
import tarfile
from pathlib import Path

from toolchain import ARM, GLIBC, ROOT, X86, run, variables_for

DIST = ROOT / "dist"


def build(target: str) -> Path:
    """Returns the program."""
    is_linux = target in (X86, ARM)
    variables = variables_for(target) if is_linux else {}
    flags = ["--release", "--locked", "--target", target]
    run("cargo", "build", "--package", "talweg-cli", *flags, variables=variables)
    flags += ["--compatibility", f"manylinux_{GLIBC.replace('.', '_')}"] * is_linux
    run(sys.executable, "-m", "maturin", "build", "--out", DIST, *flags, variables=variables)

    built = Path((os.environ | variables).get("CARGO_TARGET_DIR", ROOT / "target"))
    program = built / target / "release" / ("talweg.exe" if "windows" in target else "talweg")
    with tarfile.open(DIST / f"talweg-{target}.tar.gz", "w:gz") as archive:
        for path in (program, ROOT / "README.md", *ROOT.glob("LICENSE-*")):
            archive.add(path, f"talweg-{target}/{path.name}")
    return program


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build(sys.argv[1])
