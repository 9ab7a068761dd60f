"""Installs the last commit in each way that users do, outside the checkout, and tries it.

Each way is a release build of its own. CARGO_PROFILE_RELEASE_OPT_LEVEL=0 makes those several times
as quick. Set no CARGO_TARGET_DIR, or one way may pass on the build of another.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TRAIN = "lm train train.txt -o model.talweg --steps 40 --batch-size 64 --quiet"
FILTER = "lm filter -m model.talweg crawl.jsonl --keep 40 --quiet"
PROSE = ["prose", "wrapped", "prose", "prose"]
# A model that had learnt nothing would come near the size of its vocabulary.
MOST_PERPLEXITY = 100
PYTHON_JOB = """
import talweg, talweg.kenlm
model = talweg.LanguageModel.train("train.txt", "own.talweg", steps=40, batch_size=64, quiet=True)
assert talweg.kenlm.Model("own.talweg").score("the river") < 0
print(model.score_batch(open("test.txt")).perplexity.mean())
"""
RUST_JOB = """
fn main() -> Result<(), talweg::Error> {
    talweg::Trainer::new(["train.txt"]).steps(40).train("own.talweg")?;
    println!("{}", talweg::LanguageModel::open("own.talweg")?.score_file("test.txt")?.perplexity());
    Ok(())
}
"""


def run(folder: Path, *command: object) -> str:
    print("$", *command, file=sys.stderr, flush=True)
    variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    words = [str(word) for word in command]
    return subprocess.check_output(words, cwd=folder, env=variables, text=True)


def environment(folder: Path) -> Path:
    """The folder of a new virtual environment's programs."""
    venv.create(folder, with_pip=True)
    return folder / ("Scripts" if os.name == "nt" else "bin")


def clone(folder: Path) -> Path:
    run(folder, "git", "clone", "--quiet", ROOT, "source")
    return folder / "source"


def program_job(folder: Path, program: Path) -> float:
    run(folder, program, *TRAIN.split())
    kept = run(folder, program, *FILTER.split()).splitlines()
    if [json.loads(line)["kind"] for line in kept] != PROSE:
        sys.exit(f"the filter has kept {kept}")
    figures = run(folder, program, "lm", "eval", "-m", "model.talweg", "test.txt", "--json")
    return float(json.loads(figures)["perplexity"])


def pip_jobs(folder: Path, programs: Path, *packages: object) -> list[float]:
    run(folder, programs / "pip", "install", "--quiet", *packages)
    own = float(run(folder, programs / "python", "-c", PYTHON_JOB))
    return [program_job(folder, programs / "talweg"), own]


def wheel(folder: Path) -> list[float]:
    pip, source = environment(folder / "builder") / "pip", clone(folder)
    run(folder, pip, "wheel", "--quiet", "--no-deps", source)
    shutil.rmtree(source, ignore_errors=True)
    [built] = folder.glob("talweg-*-abi3-*.whl")
    return pip_jobs(folder, environment(folder / "user"), built)


def sdist(folder: Path) -> list[float]:
    builder, source = environment(folder / "builder"), clone(folder)
    run(folder, builder / "pip", "install", "--quiet", "maturin")
    run(source, builder / "maturin", "sdist", "--out", folder)
    shutil.rmtree(source, ignore_errors=True)
    return pip_jobs(folder, environment(folder / "user"), *folder.glob("talweg-*.tar.gz"))


def pip_git(folder: Path) -> list[float]:
    return pip_jobs(folder, environment(folder / "user"), f"git+{ROOT.as_uri()}")


def cargo_git(folder: Path) -> list[float]:
    source = ("--git", ROOT.as_uri(), "talweg-cli")
    run(folder, "cargo", "install", "--quiet", "--locked", *source, "--root", folder)
    return [program_job(folder, folder / "bin" / "talweg")]


def crates(folder: Path) -> list[float]:
    """The packages take the registry's place, for the program and for a user of the library."""
    source, packed, user = clone(folder), folder / "packed", folder / "user"
    which = ("--workspace", "--exclude", "talweg-py", "--target-dir", packed)
    run(source, "cargo", "package", "--quiet", "--locked", "--no-verify", *which)
    (user / "src").mkdir(parents=True)
    shutil.copy(source / "Cargo.lock", user)
    shutil.rmtree(source, ignore_errors=True)
    unpacked = {}
    for crate in (packed / "package").glob("*.crate"):
        with tarfile.open(crate) as archive:
            archive.extractall(folder, filter="data")
        unpacked[crate.stem.rsplit("-", 1)[0]] = folder / crate.stem
    unpacked["talweg-cli"].rename(user / "talweg-cli")
    del unpacked["talweg-cli"]
    manifest = [
        '[package]\nname = "user"\nedition = "2024"\n[dependencies]\ntalweg = "*"',
        '[workspace]\nmembers = ["talweg-cli"]\n[patch.crates-io]',
        *(f"{name} = {{ path = '{path}' }}" for name, path in unpacked.items()),
    ]
    (user / "Cargo.toml").write_text("\n".join(manifest))
    (user / "src" / "main.rs").write_text(RUST_JOB)
    run(user, "cargo", "build", "--quiet", "--release", "--workspace")
    built = Path(os.environ.get("CARGO_TARGET_DIR", user / "target")) / "release"
    return [program_job(folder, built / "talweg"), float(run(folder, built / "user"))]


def check_jobs(name: str, perplexities: list[float]) -> None:
    print(f"{name}: perplexity", *(f"{own:.1f}" for own in perplexities), flush=True)
    if not max(perplexities) < MOST_PERPLEXITY:
        sys.exit(f"{name} has learnt nothing")


def main() -> None:
    jobs = (wheel, sdist, pip_git, cargo_git, crates)
    ways = {own.__name__.replace("_", "-"): own for own in jobs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ways", nargs="+", choices=ways, default=ways)
    for name in parser.parse_args().ways:
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(ROOT / "samples", folder, dirs_exist_ok=True)
            check_jobs(name, ways[name](Path(folder)))


if __name__ == "__main__":
    main()
