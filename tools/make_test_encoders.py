"""Makes the tiny random encoders that the tests use, with the transformers library's outputs.

usage: make_test_encoders.py

It needs torch and transformers, and writes to crates/talweg-pretrained/tests/models.
"""

import json
import math
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers

ROOT = Path(__file__).resolve().parent.parent
MODELS = ROOT / "crates" / "talweg-pretrained" / "tests" / "models"
TEXTS = [str(ROOT / "samples" / name) for name in ("klauseln.csv", "call.txt")]
TEXT = "Der Fluss steigt."
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
WHISPER_MARKS = "endoftext startoftranscript en de translate transcribe notimestamps".split()


def word_pieces() -> tokenizers.Tokenizer:
    tokenizer = tokenizers.BertWordPieceTokenizer()
    tokenizer.train(TEXTS, vocab_size=200, show_progress=False)
    marks = [(mark, tokenizer.token_to_id(mark)) for mark in ("[SEP]", "[CLS]")]
    tokenizer.post_processor = tokenizers.processors.BertProcessing(*marks)
    return tokenizers.Tokenizer.from_str(tokenizer.to_str())


def byte_pairs(marks: list[str]) -> tokenizers.Tokenizer:
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train(TEXTS, vocab_size=300, show_progress=False, special_tokens=marks)
    return tokenizers.Tokenizer.from_str(tokenizer.to_str())


def save(name: str, model: Any, tokenizer: tokenizers.Tokenizer) -> None:
    """Biases and gains start at 0 and 1, which would hide a mix-up of them."""
    for weight in model.eval().parameters():
        weight += 0.2 * torch.randn_like(weight)
    model.save_pretrained(MODELS / name)
    (MODELS / name / "generation_config.json").unlink(missing_ok=True)
    tokenizer.save(str(MODELS / name / "tokenizer.json"), pretty=False)


def expect(name: str, ids: list[int], outputs: torch.Tensor) -> None:
    rounded = [[round(value, 5) for value in row] for row in outputs.tolist()]
    (MODELS / name / "expected.json").write_text(json.dumps([ids, rounded]) + "\n")


def text_encoder(name: str, kind: Any, tokenizer: tokenizers.Tokenizer, **sizes: int) -> None:
    sizes |= {"vocab_size": tokenizer.get_vocab_size(), "max_position_embeddings": 34}
    model = kind(kind.config_class(**SIZES, **sizes))
    save(name, model, tokenizer)
    ids = tokenizer.encode(" " + TEXT).ids
    expect(name, ids[1:-1], model.base_model(torch.tensor([ids])).last_hidden_state[0, 1:])


def whisper() -> None:
    tokenizer = byte_pairs([])
    tokenizer.add_special_tokens([f"<|{mark}|>" for mark in WHISPER_MARKS])
    parts = {"layers": 2, "attention_heads": 2, "ffn_dim": 24}
    config = transformers.WhisperConfig(
        vocab_size=tokenizer.get_vocab_size(),
        num_mel_bins=8,
        d_model=16,
        max_source_positions=100,
        max_target_positions=32,
        **{f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in parts.items()},
        **{f"{mark}_token_id": 300 for mark in ("pad", "bos", "eos", "decoder_start")},
    )
    model = transformers.WhisperForConditionalGeneration(config)
    save("whisper", model, tokenizer)
    samples = [0.3 * math.sin(at * at / 20_000) for at in range(16_000)]
    extractor = transformers.WhisperFeatureExtractor(feature_size=8, chunk_length=2)
    frames = extractor(samples, sampling_rate=16_000, return_tensors="pt").input_features
    ids = [301, 302, 40]
    expect("whisper", ids, model(frames, decoder_input_ids=torch.tensor([ids])).logits[0])


def main() -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    text_encoder("bert", transformers.BertModel, word_pieces(), intermediate_size=24)
    text_encoder("distilbert", transformers.DistilBertForMaskedLM, word_pieces(), hidden_dim=24)
    tokenizer = byte_pairs(["<s>", "<pad>", "</s>", "<mask>"])
    tokenizer.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    text_encoder("roberta", transformers.RobertaForMaskedLM, tokenizer, intermediate_size=24)
    whisper()


if __name__ == "__main__":
    main()
