from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, Literal

from talweg._command import Command
from talweg._identity import check_unchanged, identity_of
from talweg._inputs import PathName, Record, Records, Texts, lines, records
from talweg.errors import MissingFileError


class Rescorer:
    """Chooses from N-best lists, by tuned weights. Each call opens the models that those name.

    A list is a Moses file, a Kaldi folder, or records such as
    `{"id": "utt1", "hypotheses": [{"text": "a river", "score": -3.1}]}`.
    """

    path: str
    """The file of weights, as an absolute path."""
    tuning: Record | None = None
    """The figures of the run, if this object came from `tune`."""

    def __init__(self, weights: PathName) -> None:
        self.path = os.path.abspath(weights)
        if not os.path.isfile(self.path):
            raise MissingFileError(f"there is no file of weights {self.path}")
        self._identity = identity_of(self.path)

    @classmethod
    def tune(
        cls,
        nbest: Records,
        references: Texts,
        output: PathName,
        *,
        models: Sequence[PathName],
        metric: Literal["wer", "bleu"],
        **options: Any,
    ) -> Rescorer:
        """Finds the best weights, and saves them as `output`. See `talweg rescore tune --help`."""
        options |= {"model": models, "metric": metric, "output": output}
        figures = _command("tune", nbest, references, options).one()
        rescorer = cls(output)
        rescorer.tuning = figures
        return rescorer

    def apply(self, nbest: Records, **options: Any) -> list[Record]:
        """For each sentence, the best hypothesis: its `id`, `text`, `rank` and `score`."""
        return _command("apply", nbest, None, options | self._weights()).all()

    def evaluate(self, nbest: Records, references: Texts, **options: Any) -> Record:
        """What the weights gain over the first pass."""
        return _command("eval", nbest, references, options | self._weights()).one()

    def _weights(self) -> Record:
        check_unchanged(self.path, self._identity)
        return {"weights": self.path}

    def __repr__(self) -> str:
        return f"Rescorer({self.path!r})"


def _command(name: str, nbest: Records, references: Texts | None, options: Record) -> Command:
    source = lines("source", options.get("source"))
    options |= {"ref": lines("references", references), "source": source}
    return Command(["rescore", name], [records("nbest", nbest)], options)
