"""Five-fold cross-validation as most people write it: one loop, around one writer."""

import digits
import torch
from sklearn.model_selection import KFold
from torch import nn
from torch.utils.tensorboard import SummaryWriter

EPOCHS = 15
BATCH_SIZE = 64


def main() -> None:
    torch.manual_seed(0)
    images, test_images, labels, test_labels = map(torch.from_numpy, digits.load())
    with digits.fresh_logdir("five_folds") as logdir, SummaryWriter(logdir) as writer:
        for trained, held_out in KFold(5, shuffle=True, random_state=0).split(images):
            model = nn.Sequential(nn.Linear(64, 24), nn.ReLU(), nn.Linear(24, 10))
            optimizer, step = torch.optim.Adam(model.parameters(), 0.005), 0
            writer.add_graph(model, images[:BATCH_SIZE])
            for epoch in range(EPOCHS):
                for batch in torch.from_numpy(trained)[torch.randperm(len(trained))].split(BATCH_SIZE):
                    loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
                    optimizer.zero_grad()
                    loss.backward()
                    optimizer.step()
                    writer.add_scalar("train/loss", loss.item(), step)
                    step += 1
                with torch.no_grad():
                    logits = model(images[held_out])
                writer.add_scalar("val/loss", nn.functional.cross_entropy(logits, labels[held_out]), epoch)
                writer.add_scalar("val/accuracy", (logits.argmax(1) == labels[held_out]).float().mean(), epoch)
            writer.add_scalar("test/accuracy", (model(test_images).argmax(1) == test_labels).float().mean(), EPOCHS)


if __name__ == "__main__":
    main()
