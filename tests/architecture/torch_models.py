"""Small PyTorch models for the tests of traces and checkpoints."""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self, compute, **parts):
        super().__init__()
        self.compute = compute
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.compute(self, x)


class Sparse(nn.Module):
    """Four experts, of which the router always picks those `chosen`."""

    def __init__(self, chosen):
        super().__init__()
        self.count, self.gate, self.experts = len(chosen), nn.Linear(6, 4), nn.ModuleList(mlp(3) for _ in range(4))
        self.gate.bias.data[chosen] = 20

    def forward(self, x):
        shares, chosen = self.gate(x).softmax(-1).topk(self.count)
        result = torch.zeros(len(x), 6)
        for number, expert in enumerate(self.experts):
            rows, slots = torch.where(chosen == number)
            if rows.numel():
                result.index_add_(0, rows, expert(x[rows]) * shares[rows, slots, None])
        return result


def size(module):
    return sum(parameter.numel() for parameter in module.parameters())


def mlp(width):
    return nn.Sequential(nn.Linear(6, width), nn.ReLU(), nn.Linear(width, 6))
