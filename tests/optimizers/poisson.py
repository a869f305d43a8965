"""Poisson's equation on a 1-16-16-1 tanh network, where PyTorch's LBFGS with its defaults often blows up."""

import math
import sys
import tempfile
from collections import Counter
from functools import cache

import torch
from torch import nn

import tb_ensemble_plugin as tbe


def solve(seed, calls=10, dtype=torch.float32, **settings):
    """Returns the optimizer, and the loss before each call of `step()` and after the last."""
    torch.manual_seed(seed)
    network = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 1)).to(dtype)
    x = torch.linspace(-1, 1, 64, dtype=dtype)[:, None].requires_grad_()
    optimizer = torch.optim.LBFGS(network.parameters(), **settings)

    def loss():
        u = network(x)
        [slope] = torch.autograd.grad(u.sum(), x, create_graph=True)
        [bend] = torch.autograd.grad(slope.sum(), x, create_graph=True)
        return (bend + math.pi**2 * torch.sin(math.pi * x)).square().mean() + u[[0, -1]].square().mean()

    def closure():
        optimizer.zero_grad()
        value = loss()
        value.backward()
        return value.detach()

    losses = [optimizer.step(closure).item() for _ in range(calls)]
    return optimizer, [*losses, loss().item()]


def advised(logdir, optimizer, losses):
    with tbe.Writer(logdir) as writer:
        for call, loss in enumerate(losses):
            writer.add_scalar("loss", loss, call)
        writer.add_optimizer(optimizer, result=optimizer)
    return tbe.load(logdir).optimizers()[0].phases[0].stop


def followed(remedy, seed, calls):
    """The last loss after doing what the remedy's first sentence says, and nothing else."""
    first = remedy.partition(". ")[0].lower()
    changes = {
        "strong_wolfe": {"line_search_fn": "strong_wolfe"},
        "raise max_iter": {"max_iter": 60},
        "raise max_eval": {"max_eval": 75},
        "tolerance_change to 0": {"tolerance_change": 0},
        "more often": {"calls": 3 * calls},
        "float64": {"dtype": torch.float64},
    }
    settings = {name: value for words, change in changes.items() if words in first for name, value in change.items()}
    return solve(seed, **{"calls": calls, **settings})[1][-1]


if __name__ == "__main__":  # Usage: SEEDS CALLS. Counts how often the first remedy at least halves the loss.
    seeds, calls = map(int, sys.argv[1:])
    tally, follow = Counter(), cache(followed)
    for seed in range(seeds):
        optimizer, losses = solve(seed, calls)
        for kind, logged in (("with the loss logged", losses[:-1]), ("without", [])):
            with tempfile.TemporaryDirectory() as logdir:
                stop = advised(logdir, optimizer, logged)
            helped = stop.remedy and follow(stop.remedy, seed, calls) < min(math.inf, losses[-1]) / 2
            tally[kind, stop.outcome, "helped" if helped else "did not help"] += 1
    for key, count in sorted(tally.items()):
        print(count, *key, sep="\t")
