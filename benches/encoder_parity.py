"""The largest difference between talweg's encoders and the transformers library's, in f32.

usage: encoder_parity.py [--audio FILE] [NAME_OR_FOLDER...]

It needs torch and transformers, and downloads the models. FILE is mono at 16 kHz, and needs
soundfile. Without it Whisper hears a made-up sound. It does so with 2 s of silence, as in talweg,
and padded to 30 s. The exit status is 1 if a difference is past the bound, bar those of the padded
states: on their silence, the library's own rounding errors are nearly half of it.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from harness import report

BOUND = 1e-3
MODELS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "openai/whisper-tiny",
    "openai/whisper-base",
]
TEXTS = [
    "The ferry didn't leave until 9:30, and nobody on the quayside knew why.",
    "Über Nacht stieg der Fluss um zwei Meter; l'été suivant, il était à sec.",
    "河水上涨了。 Паром не ходит!",
    "Rivers meander because their outer banks erode faster than their inner ones. " * 12,
]


def ours(name: str, inputs: list[Any]) -> list[dict[str, Any]]:
    command = ["cargo", "build", "--quiet", "--release", "--bins", "--examples"]
    root = Path(__file__).resolve().parent.parent
    subprocess.run(command, cwd=root, check=True)
    lines = "".join(json.dumps(each) + "\n" for each in inputs)
    program = [str(root / "target" / "release" / "examples" / "outputs"), name]
    output = subprocess.check_output(program, input=lines, encoding="utf-8")
    return [json.loads(line) for line in output.splitlines()]


def text_outputs(name: str, text: str) -> tuple[list[int], torch.Tensor]:
    """The ids and the states, without those of the first mark. talweg starts with a space."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    ids = tokenizer(" " + text.strip(), return_tensors="pt").input_ids
    return ids[0, 1:-1].tolist(), model(ids).last_hidden_state[0, 1:]


def speech_outputs(
    name: str, samples: list[float], frames: int, ids: list[int]
) -> dict[str, torch.Tensor]:
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(name)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.float32)
    # The library takes only inputs that fill its table of positions.
    encoder, model.config.max_source_positions = model.model.encoder, frames // 2
    positions = encoder.embed_positions.weight[: frames // 2]
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions)
    levels = extractor(samples, sampling_rate=16000, return_tensors="pt").input_features
    output = model(levels[..., :frames], decoder_input_ids=torch.tensor([ids]))
    return {"states": output.encoder_last_hidden_state[0], "logits": output.logits[0].flatten()}


def gap(found: list[Any], expected: torch.Tensor) -> float:
    return float((torch.tensor(found) - expected).abs().max())


def text_gaps(name: str) -> dict[str, float]:
    gaps = []
    for text, found in zip(TEXTS, ours(name, TEXTS), strict=True):
        ids, states = text_outputs(name, text)
        is_cut_alike = found["ids"] == ids
        gaps.append(gap(found["states"], states[found["starts"]]) if is_cut_alike else np.inf)
    return {"states": max(gaps)}


def speech_gaps(name: str, samples: list[float]) -> dict[str, float]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, language="en", task="transcribe")
    ids = tokenizer(" " + TEXTS[0]).input_ids
    gaps: dict[str, float] = {}
    lengths = {"": min(len(samples) // 320 * 2 + 200, 3000), "padded_": 3000}
    outputs = ours(name, [[samples, frames, ids] for frames in lengths.values()])
    for (kind, frames), found in zip(lengths.items(), outputs, strict=True):
        expected = speech_outputs(name, samples, frames, ids)
        gaps |= {kind + key: gap(found[key], expected[key]) for key in expected}
    return gaps


def sound(path: Path | None) -> list[float]:
    if path:
        import soundfile

        return list(map(float, soundfile.read(path, dtype="float32")[0]))
    return [0.3 * np.sin(at * at / 40_000) * np.sin(at / 900) for at in range(48_000)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--audio", type=Path)
    arguments, worst = parser.parse_args(), 0.0
    torch.set_grad_enabled(False)
    for name in arguments.models:
        gaps = speech_gaps(name, sound(arguments.audio)) if "whisper" in name else text_gaps(name)
        report(name, **{key: f"{value:.1e}" for key, value in gaps.items()})
        worst = max(worst, *(value for key, value in gaps.items() if key != "padded_states"))
    sys.exit(not worst <= BOUND)


if __name__ == "__main__":
    main()
