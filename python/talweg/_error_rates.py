from __future__ import annotations

from typing import Any

from talweg import _inputs
from talweg._inputs import PathName, Record, Records, records
from talweg._model import Model


class WerPredictor(Model):
    """Predicts a speech recogniser's error rate without references.

    A record has the recogniser's `pred_text` and, to train or evaluate, the reference `text`. Its
    sound is an `audio_filepath`, or a NumPy array `audio` with its `sampling_rate`.
    """

    _TASK = "wer"

    @classmethod
    def train(
        cls,
        data: Records,
        output: PathName,
        *,
        dev: Records | None = None,
        vectors: Any = None,
        **options: Any,
    ) -> WerPredictor:
        """Trains on checked utterances. See `talweg wer train --help`."""
        options |= {"dev": records("dev", dev), "vectors": _inputs.vectors(vectors)}
        return cls._make(["train"], [records("data", data)], output, options)

    def predict(self, data: Records, **options: Any) -> list[Record]:
        """Each record again, with `predicted_wer` and `wer_interval`, and without its samples."""
        return self._command("predict", [records("data", data, "pred_text")], options).all()

    def evaluate(self, data: Records, **options: Any) -> Record:
        """The mean absolute error `mae` on checked utterances, and more."""
        return self._command("eval", [records("data", data)], options).one()
