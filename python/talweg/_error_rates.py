from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from talweg import _inputs
from talweg._call import Call
from talweg._inputs import Input, PathName, Record, Records, Vectors, records
from talweg._model import Model
from talweg.options import WerEstimate, WerEval, WerPredict, WerSample, WerTrain
from talweg.results import WerEstimation, WerEvaluation, WerTraining

if TYPE_CHECKING:
    from typing_extensions import Unpack


class WerPredictor(Model[WerTraining]):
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
        vectors: Vectors | None = None,
        **options: Unpack[WerTrain],
    ) -> WerPredictor:
        """Trains, and saves the model as `output`. See `talweg wer train --help`."""
        given = {**options, "dev": _utterances("dev", dev), "vectors": _inputs.vectors(vectors)}
        return cls._make("train", [_utterances("data", data)], output, given)

    def predict(self, data: Records, **options: Unpack[WerPredict]) -> list[Record]:
        """Each record again, with `predicted_wer` and `wer_interval`, and without its samples."""
        return self._call("predict", [_utterances("data", data, "pred_text")], options).all()

    def evaluate(self, data: Records, **options: Unpack[WerEval]) -> WerEvaluation:
        """The mean absolute error `mae` on records that have their references, and more."""
        return self._call("eval", [_utterances("data", data)], options).one(WerEvaluation)


def rank_transcripts(data: Records, **options: Unpack[WerPredict]) -> list[Record]:
    """Each record again, with a `risk` that needs no model. The highest are to be checked first."""
    return Call("wer predict", [_utterances("data", data, "pred_text")], options).all()


def sample_transcripts(data: Records, **options: Unpack[WerSample]) -> list[Record]:
    """The records to check for `estimate_wer`, each with a blank reference to fill in."""
    return Call("wer sample", [_utterances("data", data, "pred_text")], options).all()


def estimate_wer(data: Records, checked: Records, **options: Unpack[WerEstimate]) -> WerEstimation:
    """The `estimated_wer` of a collection and its `interval`, from a `checked` sample of it."""
    given = {**options, "checked": _utterances("checked", checked)}
    return Call("wer estimate", [_utterances("data", data, "pred_text")], given).one(WerEstimation)


def _utterances(name: str, value: Records | None, text_field: str | None = None) -> Input:
    return replace(records(name, value, text_field), has_sound=True)
