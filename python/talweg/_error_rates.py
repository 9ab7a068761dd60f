from __future__ import annotations

from typing import Any

from talweg._inputs import Record, Records, records
from talweg._model import RecordModel


class WerPredictor(RecordModel):
    """Predicts a speech recogniser's error rate without references.

    A record has the recogniser's `pred_text` and, to train or evaluate, the reference `text`. Its
    sound is an `audio_filepath`, or a NumPy array `audio` with its `sampling_rate`.
    `evaluate` gives the mean absolute error `mae`, and more.
    """

    _TASK = "wer"

    def predict(self, data: Records, **options: Any) -> list[Record]:
        """Each record again, with `predicted_wer` and `wer_interval`, and without its samples."""
        return self._command("predict", [records("data", data, "pred_text")], options).all()
