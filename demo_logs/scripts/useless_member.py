"""Four PyTorch networks that vote. Three see a part of each image, and so make up for one another's mistakes.

The fourth learns its classes under the wrong names, and so is of no use.
"""

import digits
import torch
from torch import nn

import tb_ensemble_plugin as tbe

EPOCHS = 12
BATCH_SIZE = 64
STORED_EXAMPLES = 400
PREDICT_EVERY = 2
WIDTHS = {"top": [32], "middle": [64], "bottom": [48, 48], "wrong_labels": [128, 128]}
PIXELS = {"top": range(32), "middle": range(24, 40), "bottom": range(32, 64), "wrong_labels": range(64)}


class Crop(nn.Module):
    def __init__(self, pixels: range) -> None:
        super().__init__()
        self.pixels = slice(pixels.start, pixels.stop)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return images[:, self.pixels]


def network(pixels: range, widths: list[int]) -> nn.Module:
    layers: list[nn.Module] = [Crop(pixels)]
    for before, after in zip([len(pixels), *widths], widths, strict=False):
        layers += [nn.Linear(before, after), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(widths[-1], 10))


def main() -> None:
    torch.manual_seed(0)
    images, validation_images, labels, validation_labels = map(torch.from_numpy, digits.load())
    validation_images, validation_labels = validation_images[:STORED_EXAMPLES], validation_labels[:STORED_EXAMPLES]
    members = {name: network(PIXELS[name], widths) for name, widths in WIDTHS.items()}
    # Each class under another's name, as when two jobs sort their class names differently.
    targets = {name: (labels + 3) % 10 if name == "wrong_labels" else labels for name in members}
    optimizer = torch.optim.Adam(nn.ModuleDict(members).parameters(), 0.004)

    with digits.fresh_logdir("useless_member") as logdir, tbe.Writer(logdir) as writer:
        writer.add_ensemble(members, weights=[1 / len(members)] * len(members), example=images[:BATCH_SIZE])
        step = 0
        for epoch in range(EPOCHS):
            for batch in torch.randperm(len(labels)).split(BATCH_SIZE):
                logits = {name: member(images[batch]) for name, member in members.items()}
                optimizer.zero_grad()
                sum(nn.functional.cross_entropy(logits[name], targets[name][batch]) for name in members).backward()
                optimizer.step()
                voted = torch.stack([one.softmax(1) for one in logits.values()]).mean(0)
                writer.add_scalar("train/loss", nn.functional.nll_loss(voted.log(), labels[batch]), step, len(batch))
                step += 1
            with torch.no_grad():
                predictions = {name: member(validation_images).softmax(1) for name, member in members.items()}
            voted = torch.stack(list(predictions.values())).mean(0)
            writer.add_scalar("val/loss", nn.functional.nll_loss(voted.log(), validation_labels), step - 1)
            writer.add_scalar("val/accuracy", (voted.argmax(1) == validation_labels).float().mean(), step - 1)
            if epoch % PREDICT_EVERY == 1:
                writer.add_predictions(predictions, validation_labels)
            writer.end_epoch()
        writer.add_optimizer(optimizer, first_step=0, last_step=step - 1)


if __name__ == "__main__":
    main()
