"""Scoring and filtering on Ray Data. Needs `pip install talweg[ray]`.

`Scorer` is a step for your own pipeline. `filter_shards` and `predict_wer_shards` are whole jobs,
which `python -m talweg.ray` runs too. All nodes must see the files at the same paths.
"""

from talweg.ray._filtering import filter_shards
from talweg.ray._scorer import Scorer
from talweg.ray._wer import predict_wer_shards

__all__ = ["Scorer", "filter_shards", "predict_wer_shards"]
