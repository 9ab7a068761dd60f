"""The examples run. Small stand-ins take the place of torch and of a downloaded recogniser."""

import contextlib
import runpy
import sys
from types import SimpleNamespace

import numpy as np
from conftest import ROOT
from test_ctc import FRAMES, LABELS, LIKELIER, MEANT


class Tensor:
    """Like torch's, it gives its numbers only once it is detached."""

    def __init__(self, values):
        self.numpy = lambda: values
        self.detach = self.cpu = self.float = lambda: self


def test_a_recording_is_transcribed_with_and_without_a_model(monkeypatch, capsys):
    # As in wav2vec2: capitals, a bar for the space, and a vocabulary that is not in order.
    labels = ["<pad>", "|", *(label.upper() for label in LABELS[2:])]
    vocabulary = dict(sorted((label, index) for index, label in enumerate(labels)))

    class Processor:
        tokenizer = SimpleNamespace(get_vocab=lambda: vocabulary)

        def __call__(self, samples, sampling_rate, return_tensors):
            assert (samples.shape, sampling_rate, return_tensors) == ((160,), 16000, "pt")
            return {"input_values": samples}

    def recognise(input_values):
        return SimpleNamespace(logits=[Tensor(FRAMES)])

    modules = {
        "soundfile": SimpleNamespace(read=lambda *_, **__: (np.zeros((160, 2)), 16000)),
        "torch": SimpleNamespace(inference_mode=contextlib.nullcontext),
        "transformers": SimpleNamespace(
            AutoProcessor=SimpleNamespace(from_pretrained=lambda _: Processor()),
            AutoModelForCTC=SimpleNamespace(from_pretrained=lambda _: recognise),
        ),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    for flags, expected in (([], LIKELIER), (["--model", "ngram-1.talweg"], MEANT)):
        monkeypatch.setattr(sys, "argv", ["transcribe.py", "call.wav", *flags])
        runpy.run_path(str(ROOT / "examples/transcribe.py"), run_name="__main__")
        assert capsys.readouterr().out == expected.upper() + "\n"
