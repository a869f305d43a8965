"""A grid of three hyperparameters, two seeds each, in folders whose names say nothing."""

import itertools
from pathlib import Path

import digits
import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter

GRID = {"lr": (0.01, 0.1, 0.5), "width": (6, 24), "weight_decay": (0.0, 0.0001), "seed": (0, 1)}
EPOCHS, BATCH_SIZE, EXAMPLES = 12, 32, 192


def train(logdir: Path, settings: dict[str, float], data: digits.Digits) -> None:
    torch.manual_seed(settings["seed"])
    images, held_out, labels, held_out_labels = map(torch.from_numpy, data)
    images, labels, width = images[:EXAMPLES], labels[:EXAMPLES], int(settings["width"])
    model = nn.Sequential(nn.Linear(64, width), nn.ReLU(), nn.Linear(width, 10))
    optimizer = torch.optim.SGD(model.parameters(), settings["lr"], 0.9, weight_decay=settings["weight_decay"])
    with SummaryWriter(logdir) as writer:
        for epoch in range(EPOCHS):
            losses = []
            for batch in torch.randperm(EXAMPLES).split(BATCH_SIZE):
                loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                losses.append(loss.item())
            with torch.no_grad():
                logits = model(held_out)
            writer.add_scalar("train/loss", sum(losses) / len(losses), epoch)
            writer.add_scalar("val/loss", nn.functional.cross_entropy(logits, held_out_labels), epoch)
            writer.add_scalar("val/accuracy", (logits.argmax(1) == held_out_labels).float().mean(), epoch)
        writer.add_hparams(settings, {}, run_name=".")


def main() -> None:
    data = digits.load()
    with digits.fresh_logdir("width_sweep") as logdir:
        for number, values in enumerate(itertools.product(*GRID.values())):
            train(logdir / f"version_{number}", dict(zip(GRID, values, strict=True)), data)


if __name__ == "__main__":
    main()
