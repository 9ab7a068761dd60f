"""NumPy audio and vectors as bytes. Imported on first use, since NumPy would slow every command."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from talweg.errors import DataError

# Decoders and resamplers overshoot 1 a little. More means samples on an integer's scale.
LOUDEST = 4.0


def sound_of(record: Mapping[str, Any]) -> tuple[int, bytes]:
    """The rate and 32-bit floats of `audio`, which is samples or a dict that has an `array`."""
    samples = record["audio"]
    if isinstance(samples, Mapping):
        record, samples = samples, samples.get("array")
    rate = record.get("sampling_rate", record.get("sample_rate"))
    if rate is None or not 1 <= rate < 2**24:
        raise ValueError("audio that is an array needs its `sampling_rate`")
    samples = np.asarray(samples)
    if samples.dtype in (np.int16, np.int32):
        samples = samples / -float(np.iinfo(samples.dtype).min)
    if samples.dtype.kind != "f" or samples.ndim not in (1, 2):
        raise ValueError("audio must be floats, int16 or int32, in one or two dimensions")
    if samples.ndim == 2:
        samples = samples.mean(axis=int(np.argmin(samples.shape)))
    if not np.all(np.abs(samples) <= LOUDEST):
        raise ValueError("float audio must lie between -1 and 1")
    return round(rate), np.clip(samples, -1, 1).astype(np.float32).tobytes()


def word2vec(value: Any) -> bytes:
    """In word2vec's binary format."""
    advice = "`vectors` must be a path, a dict of arrays, or words and a matrix with a row for each"
    try:
        words, rows = (list(value), list(value.values())) if isinstance(value, Mapping) else value
        matrix = np.asarray(rows, dtype="<f4")
        kept = [own for own in zip(words, matrix, strict=True) if own[0].split() == [own[0]]]
    except (TypeError, ValueError, AttributeError):
        raise DataError(advice) from None
    if matrix.ndim != 2:
        raise DataError(advice)
    if not np.isfinite(matrix).all():
        raise DataError("`vectors` holds a number that is not finite")
    entries = (word.encode() + b" " + row.tobytes() + b"\n" for word, row in kept)
    return f"{len(kept)} {matrix.shape[1]}\n".encode() + b"".join(entries)
