"""A hand-written PyTorch loop with two faults to find: wrong labels that it learns by heart, and one unscaled batch."""

import digits
import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter

EPOCHS = 40
EXAMPLES = 480
BATCH_SIZE = 16
WRONG_LABELS = 0.35
UNSCALED_STEP = 743


class Ensemble(nn.Module):
    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.members = nn.ModuleList(
            nn.Sequential(nn.Linear(64, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 10))
            for width in widths
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return torch.stack([member(images) for member in self.members]).mean(0)


def main() -> None:
    torch.manual_seed(0)
    images, validation_images, labels, validation_labels = map(torch.from_numpy, digits.load())
    images, labels = images[:EXAMPLES], labels[:EXAMPLES]
    labels = torch.where(torch.rand(len(labels)) < WRONG_LABELS, torch.randint_like(labels, 10), labels)
    model = Ensemble([64, 96, 128])
    optimizer = torch.optim.Adam(model.parameters(), 0.003)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9995)

    with digits.fresh_logdir("torch_noisy_labels") as logdir, SummaryWriter(logdir) as writer:
        writer.add_graph(model, images[:BATCH_SIZE])
        step = 0
        for epoch in range(EPOCHS):
            for batch in torch.randperm(len(labels)).split(BATCH_SIZE):
                logits = model(images[batch] * (255 if step == UNSCALED_STEP else 1))
                loss = nn.functional.cross_entropy(logits, labels[batch])
                optimizer.zero_grad()
                loss.backward()
                gradient_norm = nn.utils.clip_grad_norm_(model.parameters(), 2.0)
                writer.add_scalar("train/loss", loss.item(), step)
                writer.add_scalar("train/accuracy", (logits.argmax(1) == labels[batch]).float().mean(), step)
                writer.add_scalar("train/gradient_norm", gradient_norm, step)
                writer.add_scalar("train/learning_rate", schedule.get_last_lr()[0], step)
                optimizer.step()
                schedule.step()
                step += 1
            with torch.no_grad():
                logits = model(validation_images)
            writer.add_scalar("val/loss", nn.functional.cross_entropy(logits, validation_labels), step - 1)
            writer.add_scalar("val/accuracy", (logits.argmax(1) == validation_labels).float().mean(), step - 1)
            writer.add_scalar("epoch", epoch, step - 1)


if __name__ == "__main__":
    main()
