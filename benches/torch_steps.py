"""The peer: milliseconds for a step (forward, backward, Adam) in PyTorch, on one thread."""

import json
import time

import torch
from torch import nn


class Gru(nn.Module):
    """100 clauses of 16 words through one layer of 350 units."""

    def __init__(self) -> None:
        super().__init__()
        self.x = torch.randint(25000, (100, 16))
        self.embed = nn.Embedding(25000, 300, sparse=True)
        self.gru, self.out = nn.GRU(300, 350, batch_first=True), nn.Linear(350, 8)

    def forward(self) -> torch.Tensor:
        logits: torch.Tensor = self.out(self.gru(self.embed(self.x))[1][0])
        return logits


class TextCnn(nn.Module):
    """32 transcripts of 40 words, 256 filters of each width, and the mean of the top 4."""

    def __init__(self) -> None:
        super().__init__()
        self.x = torch.randint(25000, (32, 40))
        self.embed = nn.Embedding(25000, 100, sparse=True)
        self.filters = nn.ModuleList(nn.Conv1d(100, 256, width) for width in (1, 3, 5, 7, 9))
        self.out = nn.Linear(1280, 6)

    def forward(self) -> torch.Tensor:
        x = self.embed(self.x).transpose(1, 2)
        tops = [each(x).relu().topk(4, sorted=False)[0].mean(2) for each in self.filters]
        logits: torch.Tensor = self.out(torch.cat(tops, 1))
        return logits


class SignalCnn(nn.Module):
    """8 clips of 48,000 samples through the 17 convolutions of M18."""

    def __init__(self) -> None:
        super().__init__()
        layers, inputs = block(1, 64, 80, 4, 38), 64
        for outputs in (64, 128, 256, 512):
            layers.append(nn.MaxPool1d(4))
            for _ in range(4):
                layers += block(inputs, outputs, 3, 1, 1)
                inputs = outputs
        self.x = torch.randn(8, 1, 48000)
        self.layers, self.out = nn.Sequential(*layers), nn.Linear(512, 6)

    def forward(self) -> torch.Tensor:
        logits: torch.Tensor = self.out(self.layers(self.x).mean(2))
        return logits


def block(inputs: int, outputs: int, width: int, stride: int, padding: int) -> list[nn.Module]:
    convolution = nn.Conv1d(inputs, outputs, width, stride, padding, bias=False)
    return [convolution, nn.BatchNorm1d(outputs), nn.ReLU(inplace=True)]


def milliseconds(model: nn.Module, in_bf16: bool) -> float:
    dense = [weights for name, weights in model.named_parameters() if "embed" not in name]
    optimizers: list[torch.optim.Optimizer] = [torch.optim.Adam(dense, fused=True)]
    if isinstance(model, Gru | TextCnn):
        optimizers.append(torch.optim.SparseAdam(model.embed.parameters()))
    times = []
    for _ in range(15):
        started = time.perf_counter()
        model.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=in_bf16):
            logits = model()
        nn.functional.cross_entropy(logits.float(), torch.arange(len(logits)) % 6).backward()
        for optimizer in optimizers:
            optimizer.step()
        times.append(time.perf_counter() - started)
    return round(1000 * min(times), 1)


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    for network in (Gru, TextCnn, SignalCnn):
        f32, bf16 = milliseconds(network(), False), milliseconds(network(), True)
        print(json.dumps({"network": network.__name__, "f32": f32, "bf16": bf16}))
