"""Compilers for other systems and for old Linux, from conda-forge, in target/toolchain.

They run on x86-64 Linux, and micromamba installs them on first use.
"""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PREFIX = ROOT / "target" / "toolchain"
RUST, GLIBC = "1.94.0", "2.28"
X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
WINDOWS, MAC = "x86_64-pc-windows-gnu", "aarch64-apple-darwin"
# How the names of each target's C tools start. MinGW is the system's.
C_TOOLS = {X86: "x86_64-conda-linux-gnu", ARM: "aarch64-conda-linux-gnu"}
C_TOOLS[WINDOWS] = "x86_64-w64-mingw32"


def run(*command: object, variables: dict[str, str] | None = None, folder: Path = ROOT) -> None:
    words = [str(word) for word in command]
    print("$", *words, flush=True)
    subprocess.run(words, cwd=folder, env=os.environ | (variables or {}), check=True)


def install() -> None:
    rust = [f"{name}={RUST}" for name in ("rust", "rust-src", f"rust-std-{ARM}", f"rust-std-{MAC}")]
    c = [f"gcc_impl_linux-{own}=14" for own in ("64", "aarch64")]
    c += [f"sysroot_linux-{own}={GLIBC}" for own in ("64", "aarch64")]
    run("micromamba", "create", "--quiet", "--yes", "-p", PREFIX, "-c", "conda-forge", *rust, *c)
    # With these, a program would look for its libraries in this folder, on every user's machine.
    for specs in PREFIX.glob("lib/gcc/*/*/specs"):
        specs.unlink()


def variables_for(target: str) -> dict[str, str]:
    """With these, cargo builds for `target`, in a folder of its own."""
    if not PREFIX.exists():
        install()
    variables = {
        "PATH": f"{PREFIX / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "CARGO_BUILD_TARGET": target,
        "CARGO_TARGET_DIR": str(ROOT / "target" / "platforms"),
    }
    for own, start in C_TOOLS.items():
        name = own.replace("-", "_")
        variables[f"CC_{name}"] = variables[f"CARGO_TARGET_{name.upper()}_LINKER"] = f"{start}-gcc"
        variables[f"AR_{name}"] = f"{start}-ar"
    return variables
