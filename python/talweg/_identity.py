"""Noticing that the file behind an open object has been replaced."""

import os
import zlib

from talweg.errors import ModelError

# A model's start has the checksums of all its weights.
START_BYTES = 1 << 16

Identity = tuple[int, int] | None


def identity_of(path: str) -> Identity:
    """The same for a copy on another machine. What is no file has none."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return os.fstat(file.fileno()).st_size, zlib.crc32(file.read(START_BYTES))
    except OSError:
        return None


def check_unchanged(path: str, identity: Identity) -> None:
    if identity_of(path) != identity:
        raise ModelError(f"{path} has been replaced or removed since it was opened. Open it again")
