"""Pickles, pools, threads and Ctrl-C."""

import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from support import PROGRAM, lines, printed

import talweg
from talweg import kenlm

MODELS = {}
HUM = {"audio": np.sin(np.arange(8000) / 9), "sampling_rate": 8000}


def use(task, model=None):
    model = model or MODELS[task]
    return {
        "lm": lambda: (model.score_batch(lines("train.txt")).tolist(), model.evaluate("test.txt")),
        "kenlm": lambda: model.score("the river"),
        "tm": lambda: model.score("pairs.en", "pairs.fr"),
        "wer": lambda: model.predict([{"pred_text": "the river", **HUM}] * 40),
        "clause": lambda: model.tag("brief.txt"),
        "read": lambda: model.answer("bookings.jsonl"),
        "train": lambda: talweg.Reader.train("bookings.jsonl", "r", steps=2).answer(
            "bookings.jsonl"
        ),
    }[task]()


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_models_that_have_run_work_in_pools(method):
    MODELS.update(
        lm=talweg.LanguageModel("self-normalized-1.talweg", fast=True, threads=2),
        kenlm=kenlm.Model("self-normalized-1.talweg", kenlm.Config(fast=True)),
        tm=talweg.TranslationModel("tm-1.talweg"),
        wer=talweg.WerPredictor("wer-1.talweg"),
        clause=talweg.ClauseTagger("clause-1.talweg"),
        read=talweg.Reader("read-1.talweg"),
        train=True,
    )
    expected = [use(task) for task in MODELS]
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.starmap_async(use, MODELS.items()).get(120) == expected
        if method == "fork":
            assert pool.map_async(use, MODELS).get(120) == expected
        with pytest.raises(talweg.MissingFileError):
            pool.apply(talweg.Reader, ["none.talweg"])


def test_a_pickle_names_only_public_things():
    assert b"talweg._" not in pickle.dumps(talweg.LanguageModel("lm-1.talweg"))


def test_other_threads_run_during_a_batch():
    model, texts = talweg.LanguageModel("lm-1.talweg"), [" ".join(lines("train.txt")) * 20]
    model.score_batch(["numpy is imported now"])
    started, order = threading.Event(), []
    other = threading.Thread(target=lambda: (started.wait(), order.append("other")))
    interval = sys.getswitchinterval()
    # Now only giving up the lock lets the other thread run.
    sys.setswitchinterval(1000)
    try:
        other.start()
        started.set()
        model._native.score_batch(texts, False)
        order.append("batch")
    finally:
        sys.setswitchinterval(interval)
    other.join()
    assert order == ["other", "batch"]


SCRIPT = """
import sys, talweg
try:
    talweg.LanguageModel.train("train.txt", "m.talweg", steps=10**8)
except KeyboardInterrupt:
    sys.exit(130)
"""
FLAGS = "lm train train.txt -o m.talweg --steps 100000000"


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signal to send")
@pytest.mark.parametrize("command", [[sys.executable, "-c", SCRIPT], [*PROGRAM, *FLAGS.split()]])
def test_ctrl_c_keeps_the_best_model(command):
    def hear_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c
    ) as run:
        next(line for line in run.stderr if "dev perplexity" in line)
        run.send_signal(signal.SIGINT)
        assert "best model so far is saved" in run.stderr.read()
    assert run.returncode == 130
    assert printed("info m.talweg")[0]["training"]["ending"] == "interrupted"


def test_a_model_keeps_what_it_opened_or_says_that_its_file_has_changed():
    model, kens = talweg.LanguageModel("lm-1.talweg"), kenlm.Model("lm-1.talweg")
    before, pickles = use("lm", model), [pickle.dumps(model), pickle.dumps(kens)]
    shutil.copyfile("recurrent-1.talweg", "lm-1.talweg")
    assert use("lm", model) == before
    for read_again in (
        model.info,
        lambda: pickle.loads(pickles[0]),
        lambda: pickle.loads(pickles[1]),
        lambda: talweg.LanguageModel.mix([model, "recurrent-1.talweg"], "m", shares="1,1"),
    ):
        with pytest.raises(talweg.ModelError, match="has been replaced"):
            read_again()


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such timer, and no named pipes")
@pytest.mark.parametrize("call", ["score_batch", "evaluate", "filter", "wer", "train"])
def test_ctrl_c_ends_a_call_that_would_go_on_for_hours(call):
    model = talweg.LanguageModel("recurrent-1.talweg", threads=1)
    os.mkfifo("silent")
    calls = {
        # The short texts say nothing of the long ones after them.
        "score_batch": lambda: model.score_batch([""] * 5_000 + ["the river " * 20_000] * 10_000),
        "evaluate": lambda: model.evaluate("silent"),
        "filter": lambda: next(model.filter("silent", keep=5)),
        "wer": lambda: talweg.wer("silent", "test.txt"),
        "train": lambda: talweg.LanguageModel.train("silent", "m"),
    }
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    with pytest.raises(KeyboardInterrupt):
        calls[call]()
    signal.signal(signal.SIGALRM, before)
