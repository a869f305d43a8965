"""Trains, and kills itself with SIGKILL in a given epoch: `python killed_training.py FRAMEWORK FOLDER EPOCH`.

Run again, it goes on from its last checkpoint. Each validation loss is noted in `truth.txt` as it is worked out.
"""

import os
import signal
import sys
from pathlib import Path

EPOCHS, BATCHES = 10, 20
framework, folder, fatal_epoch = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])


def note(epoch, loss):
    with (folder / "truth.txt").open("a") as file:
        print(epoch, loss, file=file)


def with_pytorch():
    sys.modules["tensorflow"] = None
    import torch
    from torch.utils.tensorboard import SummaryWriter

    torch.manual_seed(0)
    model, x, saved = torch.nn.Linear(3, 1), torch.randn(BATCHES, 4, 3), folder / "state.pt"
    state = torch.load(saved) if saved.exists() else {"epoch": 0, "model": model.state_dict()}
    model.load_state_dict(state["model"])
    optimizer, writer = torch.optim.SGD(model.parameters(), 0.01), SummaryWriter(folder / "logs")
    for epoch in range(state["epoch"], EPOCHS):
        if epoch == fatal_epoch - 2:
            # The writer's thread decides how much a kill loses. Here it is all from this epoch on.
            writer.flush()
            writer.add_scalar = lambda *_: None
        for batch in range(BATCHES):
            if (epoch, batch) == (fatal_epoch, 7):
                os.kill(os.getpid(), signal.SIGKILL)
            loss = (model(x[batch]) - 1).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            writer.add_scalar("train/loss", loss.item(), epoch * BATCHES + batch)
        score = (model(x) - 1).square().mean().item()
        writer.add_scalar("val/loss", score, (epoch + 1) * BATCHES)
        note(epoch, score)
        torch.save({"epoch": epoch + 1, "model": model.state_dict()}, saved)
    writer.close()


def with_keras():
    import keras
    import numpy as np

    def end_epoch(epoch, logs):
        note(epoch, logs["val_loss"])

    def begin_epoch(epoch, logs):
        if epoch == fatal_epoch:
            os.kill(os.getpid(), signal.SIGKILL)

    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    x = np.random.default_rng(0).normal(size=(4 * BATCHES, 3))
    callbacks = [
        keras.callbacks.TensorBoard(folder / "logs"),
        keras.callbacks.BackupAndRestore(folder / "backup"),
        keras.callbacks.LambdaCallback(on_epoch_begin=begin_epoch, on_epoch_end=end_epoch),
    ]
    model.fit(x, x[:, :1], batch_size=4, epochs=EPOCHS, validation_data=(x, x[:, :1]), callbacks=callbacks, verbose=0)


{"pytorch": with_pytorch, "keras": with_keras}[framework]()
