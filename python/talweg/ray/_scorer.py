from typing import Any, Literal

import numpy as np
import pyarrow as pa

from talweg import DataError, LanguageModel
from talweg._inputs import PathName


class Scorer:
    """Adds each document's `perplexity` to a batch, as `talweg lm filter` does to a record.

        dataset.map_batches(Scorer, fn_constructor_args=["model.talweg"])

    Ray makes one for each worker, which so opens the model once. A batch is an Arrow table, a
    pandas table or a dict of arrays. Give each worker as many `num_cpus` as `threads`.
    """

    def __init__(
        self,
        model: PathName,
        field: str = "text",
        *,
        prefix: str = "",
        threads: int = 1,
        fast: bool = False,
        precision: Literal["auto", "f32"] = "auto",
    ) -> None:
        """The last three are those of `talweg.LanguageModel`."""
        self.model = LanguageModel(model, threads=threads, fast=fast, precision=precision)
        self.field, self.prefix = field, prefix
        self.column = f"{prefix}perplexity"

    def __call__(self, batch: Any) -> Any:
        is_arrow = isinstance(batch, pa.Table)
        names = batch.column_names if is_arrow else list(batch)
        if self.field not in names:
            raise DataError(f"there is no column {self.field!r}, only {', '.join(names)}")
        if self.column in names:
            raise DataError(
                f"there is a column {self.column!r} already, which the result would replace. "
                "Give that another name with a prefix, such as --prefix new_"
            )
        texts = batch[self.field].to_pylist() if is_arrow else list(batch[self.field])
        if not all(isinstance(text, str) for text in texts):
            raise DataError(f"the column {self.field!r} has a value that is no text, such as null")
        exact = self.model.score_documents(texts).perplexity
        perplexities = np.minimum(exact, np.finfo(np.float32).max).astype(np.float32)
        if not is_arrow:
            batch = batch.copy()
            batch[self.column] = perplexities
            return batch
        return batch.append_column(self.column, pa.array(perplexities))
