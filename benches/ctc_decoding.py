"""Decodes wav2vec2's output on speechocean762 with pyctcdecode: alone, with KenLM, and with talweg.

Needs talweg[ctc], kenlm, torch, transformers and soundfile. Weights are tuned on dev utterances.
"""

import argparse
import itertools
import multiprocessing
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyctcdecode
from harness import read_records, report, run, write_lines
from speech_text import write_speech_text

import talweg
import talweg.pyctcdecode

RECOGNISER = "facebook/wav2vec2-base-960h"
ALPHAS, BETAS = (0.3, 0.5, 0.9), (-2.0, 0.0, 2.0)


def logits(records: list[dict[str, Any]], speech: Path, cache: Path) -> list[Any]:
    if not cache.exists():
        import soundfile
        import torch
        from transformers import AutoFeatureExtractor, AutoModelForCTC

        extractor = AutoFeatureExtractor.from_pretrained(RECOGNISER)
        network, found = AutoModelForCTC.from_pretrained(RECOGNISER), []
        for record in records:
            samples, rate = soundfile.read(speech / record["audio_filepath"], dtype="float32")
            with torch.inference_mode():
                outputs = network(**extractor(samples, sampling_rate=rate, return_tensors="pt"))
            found.append(outputs.logits[0].log_softmax(-1).numpy())
        np.savez(cache, *found)
    return list(np.load(cache).values())


def labels() -> list[str]:
    from transformers import AutoTokenizer

    ids = AutoTokenizer.from_pretrained(RECOGNISER).get_vocab()
    return [label.lower() for label in sorted(ids, key=ids.get)]


def train(speech: Path, novels: Path, kenlm: Path, folder: Path) -> None:
    """Every model reads the same two texts."""
    general, own, both, dev = (folder / f"{n}.txt" for n in ("general", "own", "both", "dev"))
    write_speech_text(novels / "train.txt.xz", general)
    for path, split in ((own, "train"), (dev, "dev")):
        write_lines(path, (one["text"] for one in read_records(speech / f"{split}.jsonl")))
    both.write_text(general.read_text() + own.read_text())
    arpa = folder / "5gram.arpa"
    run(kenlm / "lmplz", "-o", 5, "-S", "4G", "-T", folder, "--text", both, "--arpa", arpa)
    run(kenlm / "build_binary", arpa, folder / "5gram.bin")
    arpa.unlink()
    models = talweg.LanguageModel
    ngrams = [models.train(text, text.with_suffix(".5"), arch="ngram") for text in (general, own)]
    models.mix(ngrams, folder / "ngrams.talweg", dev=dev)
    base = models.train(general, folder / "general.talweg", time_limit="150s")
    models.train(own, folder / "fine-tuned.talweg", init=base, dev=dev, time_limit="20s")


def error_rate(decoder: Any, records: list[dict[str, Any]], frames: list[Any]) -> float:
    with multiprocessing.get_context("fork").Pool() as pool:
        texts = decoder.decode_batch(pool, frames)
    return float(100 * talweg.wer([record["text"] for record in records], texts)["wer"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a folder with {train,dev,test}.jsonl")
    parser.add_argument("novels", type=Path, help="a folder with train.txt.xz")
    parser.add_argument("kenlm", type=Path, help="the folder of lmplz and build_binary")
    parser.add_argument("folder", type=Path, help="for logits and models. Those in it are reused")
    arguments = parser.parse_args()
    speech, folder, sets = arguments.speech, arguments.folder, {}
    folder.mkdir(parents=True, exist_ok=True)
    for split, step in (("dev", 3), ("test", 1)):
        records = read_records(speech / f"{split}.jsonl")
        records = [one for one in records if one["source"] == "speechocean762"][::step]
        sets[split] = records, logits(records, speech, folder / f"{split}.npz")
    if not (folder / "fine-tuned.talweg").exists():
        train(speech, arguments.novels, arguments.kenlm, folder)

    alphabet, words = labels(), set((folder / "both.txt").read_text().split())
    report("no model", wer=error_rate(pyctcdecode.build_ctcdecoder(alphabet), *sets["test"]))
    for name in ("5gram.bin", "fine-tuned.talweg", "ngrams.talweg"):
        if name.endswith(".bin"):
            decoder = pyctcdecode.build_ctcdecoder(alphabet, str(folder / name), words)
        else:
            decoder = talweg.pyctcdecode.build_ctcdecoder(alphabet, folder / name)
        tried = []
        for alpha, beta in itertools.product(ALPHAS, BETAS):
            decoder.reset_params(alpha=alpha, beta=beta)
            tried.append((error_rate(decoder, *sets["dev"]), alpha, beta))
        dev_wer, alpha, beta = min(tried)
        decoder.reset_params(alpha=alpha, beta=beta)
        started, wer = time.perf_counter(), error_rate(decoder, *sets["test"])
        seconds = time.perf_counter() - started
        report(name, wer=wer, dev_wer=dev_wer, alpha=alpha, beta=beta, seconds=seconds)
        decoder.cleanup()


if __name__ == "__main__":
    main()
