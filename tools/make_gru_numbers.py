"""Prints the numbers of crates/talweg-nn/tests/pytorch.rs: a GRU's states and gradients in PyTorch.

usage: make_gru_numbers.py

It needs torch.
"""

import torch

INPUTS, UNITS, LENGTHS = 2, 2, [2, 3]


def waves(rows: int, columns: int, pace: float) -> torch.Tensor:
    """The test has the same formula."""
    return torch.sin(pace * torch.arange(1, rows * columns + 1).double()).reshape(rows, columns)


x = waves(sum(LENGTHS), INPUTS, 0.9).requires_grad_()
weights = waves(INPUTS + 1 + UNITS + 1, 3 * UNITS, 1.7).requires_grad_()

# PyTorch's update gate keeps the old state where ours takes the new one, so its sign is turned.
signs = torch.tensor([1.0, -1.0, 1.0]).repeat_interleave(UNITS)
w, b, u, c = (weights * signs).split([INPUTS, 1, UNITS, 1])
parameters = {"weight_ih_l0": w.T, "bias_ih_l0": b[0], "weight_hh_l0": u.T, "bias_hh_l0": c[0]}

gru = torch.nn.GRU(INPUTS, UNITS).double()
states = [torch.func.functional_call(gru, parameters, (own,))[0] for own in x.split(LENGTHS)]
y = torch.cat(states)
(y * waves(sum(LENGTHS), UNITS, 2.3)).sum().backward()

print(f"// From PyTorch {torch.__version__}.")
for name, tensor in [("STATES", y), ("X_GRADIENT", x.grad), ("WEIGHT_GRADIENT", weights.grad)]:
    values = ", ".join(str(round(value, 6)) for value in tensor.flatten().tolist())
    print(f"const {name}: [f32; {tensor.numel()}] = [{values}];")
