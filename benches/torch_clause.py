"""The peer of `clause train --encoder`: the same encoder, fine-tuned in PyTorch.

usage: torch_clause.py DATA ENCODER EPOCHS

It prints the seconds of each epoch, at the faster of f32 and bfloat16. THREADS is the number of
threads.
"""

import gzip
import json
import os
import random
import sys
import time
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

Run = list[dict[str, Any]]
BATCH, RUN_PIECES = 16, 100


class Tagger(nn.Module):
    def __init__(self, name: str, genres: int, labels: int) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(
            name, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0
        )
        width = self.encoder.config.hidden_size
        self.genre, self.out = nn.Embedding(genres, 10), nn.Linear(width + 256, labels)
        self.context = nn.GRU(width + 10, 128, batch_first=True, bidirectional=True)

    def forward(self, batch: list[Run], bf16: bool) -> torch.Tensor:
        ids = [torch.tensor([id for clause in run for id in clause["ids"]]) for run in batch]
        x = nn.utils.rnn.pad_sequence(ids, batch_first=True)
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            states = self.encoder(x, attention_mask=x != 0).last_hidden_state.float()
        pooled = []
        for run, row in zip(batch, states, strict=True):
            sizes = [len(clause["ids"]) for clause in run]
            pooled.append(torch.stack([own.max(0)[0] for own in row[: sum(sizes)].split(sizes)]))
        h = nn.utils.rnn.pad_sequence(pooled, batch_first=True)
        h = functional.dropout(h, 0.2, self.training)
        genres = self.genre(torch.tensor([run[0]["genre"] for run in batch]))
        context = self.context(torch.cat([h, genres[:, None].expand(-1, h.shape[1], -1)], 2))[0]
        y = self.out(torch.cat([h, context], 2))
        return torch.cat([row[: len(run)] for run, row in zip(batch, y, strict=True)])


def runs(clauses: Run) -> list[Run]:
    found: list[Run] = [[]]
    for clause in clauses:
        pieces = sum(len(own["ids"]) for own in [*found[-1], clause])
        if found[-1] and (clause["doc"] != found[-1][0]["doc"] or pieces > RUN_PIECES):
            found.append([])
        found[-1].append(clause)
    return found


def is_bf16_faster(model: Tagger, batch: list[Run]) -> bool:
    """A processor that lacks it emulates it, many times slower than f32."""

    def seconds(bf16: bool) -> float:
        started = time.perf_counter()
        model(batch, bf16).sum().backward()
        return time.perf_counter() - started

    return min(seconds(True) for _ in range(3)) < min(seconds(False) for _ in range(3))


def main(data: Path, name: str, epochs: int) -> None:
    torch.set_num_threads(int(os.environ.get("THREADS", 1)))
    torch.manual_seed(0)
    random.seed(0)
    with gzip.open(data / "train.jsonl.gz", "rt", encoding="utf-8") as lines:
        clauses = [json.loads(line) for line in lines]
    genres, labels = (sorted({own[key] for own in clauses}) for key in ("genre", "label"))
    tokenizer = AutoTokenizer.from_pretrained(name)
    for clause in clauses:
        ids = tokenizer.encode(clause["text"], add_special_tokens=False)[:90]
        clause["ids"] = [*ids, tokenizer.sep_token_id]
        clause["genre"] = genres.index(clause["genre"])
        clause["label"] = labels.index(clause["label"])
    train, model = runs(clauses), Tagger(name, len(genres), len(labels)).train()
    bf16 = is_bf16_faster(model, train[:BATCH])
    top = nn.ModuleList([model.genre, model.context, model.out])
    groups = [(model.encoder, 1.5e-4), (top, 2e-3)]
    optimiser = torch.optim.AdamW(
        [{"params": part.parameters(), "lr": rate} for part, rate in groups], fused=True
    )
    steps = epochs * -(-len(train) // BATCH)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 40, 1 - step / steps)
    )
    for _ in range(epochs):
        random.shuffle(train)
        started = time.perf_counter()
        for start in range(0, len(train), BATCH):
            batch = train[start : start + BATCH]
            truths = torch.tensor([clause["label"] for run in batch for clause in run])
            optimiser.zero_grad()
            functional.cross_entropy(model(batch, bf16), truths).backward()
            optimiser.step()
            schedule.step()
        print(json.dumps({"seconds": time.perf_counter() - started, "bf16": bf16}), flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
