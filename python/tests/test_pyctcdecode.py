import multiprocessing
import string
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyctcdecode
import pytest

import talweg
from talweg.pyctcdecode import build_ctcdecoder

LABELS = ["", " ", *string.ascii_lowercase]


def heard(meant, likelier):
    """Frames in which each letter of `likelier` just beats that of `meant`."""
    frames = np.full((2 * len(meant), len(LABELS)), 1e-6)
    frames[1::2, 0] = 1
    for at, letters in enumerate(zip(meant, likelier, strict=True)):
        for letter, share in zip(letters, (0.4, 0.6), strict=True):
            frames[2 * at, LABELS.index(letter)] += share
    return np.log(frames)


FRAMES = heard("the river rose", "the rover rase")


@pytest.mark.parametrize("boundary", [True, False])
def test_beams_are_those_with_kenlm(boundary):
    talweg.LanguageModel.train("train.txt", "m.arpa", arch="ngram", order=3)
    words = sorted(set(Path("train.txt").read_text().split()))
    options = {"alpha": 0.3, "beta": 1.0, "unk_score_offset": -2.0, "lm_score_boundary": boundary}
    ours = build_ctcdecoder(LABELS, "m.arpa", **options)
    theirs = pyctcdecode.build_ctcdecoder(LABELS, "m.arpa", words, **options)
    found, expected = (own.decode_beams(FRAMES, beam_prune_logp=-50) for own in (ours, theirs))
    assert len(found) == 4
    assert [(own[0], own[4]) for own in found] == [(e[0], pytest.approx(e[4])) for e in expected]


@pytest.mark.parametrize("options", [{}, {"bpe": 300}], ids=str)
def test_a_network_mends_the_transcript_in_a_pool(options):
    talweg.LanguageModel.train("train.txt", "m.talweg", steps=100, **options)
    assert pyctcdecode.build_ctcdecoder(LABELS).decode(FRAMES) == "the rover rase"
    decoder = build_ctcdecoder(LABELS, "m.talweg")
    assert decoder.decode(FRAMES) == "the river rose"
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert decoder.decode_batch(pool, [FRAMES] * 3) == ["the river rose"] * 3


def test_labels_in_another_case_are_refused():
    with pytest.raises(talweg.UsageError, match="letter case"):
        build_ctcdecoder([label.upper() for label in LABELS], "ngram-1.talweg")


def test_kenlm_is_not_needed():
    script = (
        "import sys; sys.modules['kenlm'] = None; import numpy, talweg.pyctcdecode as own;"
        f"decoder = own.build_ctcdecoder({LABELS}, 'ngram-1.talweg');"
        f"print(decoder.decode(numpy.array({FRAMES.tolist()})))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"the river rose"
