"""A small network that is fitted to a curve with PyTorch's LBFGS, as physics-informed networks are."""

import torch


def fit(seed=0, dtype=torch.float32, calls=1, scale=1.0, sign=1, before=None, **settings):
    """Returns the optimizer and the mean squared error that it left."""
    torch.manual_seed(seed)
    network = torch.nn.Sequential(torch.nn.Linear(1, 6), torch.nn.Tanh(), torch.nn.Linear(6, 1)).to(dtype)
    x = torch.linspace(-1, 1, 16, dtype=dtype)[:, None]
    optimizer = torch.optim.LBFGS(network.parameters(), **settings)

    def error():
        return scale * (network(x) - torch.sin(3 * x)).square().mean()

    def closure():
        optimizer.zero_grad()
        loss = error()
        (sign * loss).backward()
        return loss.detach()

    if before:
        before(optimizer)
    for _ in range(calls):
        optimizer.step(closure)
    return optimizer, error().item() / scale
