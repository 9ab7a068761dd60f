import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with the samples and the stored models."""
    for source in ("samples", "crates/talweg-cli/tests/fixtures"):
        shutil.copytree(ROOT / source, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
