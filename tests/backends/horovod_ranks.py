"""One of two ranks that fit a line with the real DistributedOptimizer. Usage: LOGDIR BACKEND CASES_AS_JSON.

Horovod's build needs Python 3.9, which cannot import our whole package. It can run the one module of the options.
"""

import importlib
import json
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

package = sys.modules["tb_ensemble_plugin"] = ModuleType("tb_ensemble_plugin")
package.__path__ = [str(Path(__file__).resolve().parents[2] / "tb_ensemble_plugin")]
sys.modules["tb_ensemble_plugin.payload.documents"] = SimpleNamespace(LARGEST_WHOLE=2**53)

from tensorboardX import SummaryWriter  # noqa: E402

from tb_ensemble_plugin.optimizers.horovod import MODULES, HorovodOptions  # noqa: E402

RATE, BATCHES, EPOCHS = 0.0625, 4, 3


def with_torch(arguments, target):
    """Yields each batch's loss, and the weight after it."""
    import torch

    weight = torch.zeros(1, requires_grad=True)
    optimizer = hvd.DistributedOptimizer(torch.optim.SGD([weight], RATE), [("weight", weight)], **arguments)
    for batch in range(1, BATCHES * EPOCHS + 1):
        loss = (weight - target).square().sum()
        loss.backward()
        if batch % arguments["backward_passes_per_step"] == 0:
            optimizer.step()
            optimizer.zero_grad()
        yield loss.item(), weight.item()


def with_tensorflow(arguments, target):
    import tensorflow as tf

    weight = tf.Variable([0.0])
    optimizer = hvd.DistributedOptimizer(tf.keras.optimizers.legacy.SGD(RATE), **arguments)
    for _ in range(BATCHES * EPOCHS):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum((weight - target) ** 2)
        optimizer.minimize(loss, [weight], tape=tape)
        yield float(loss), float(weight[0])


logdir, backend, cases = sys.argv[1:]
hvd = importlib.import_module(MODULES[backend])
hvd.init()
for name, settings in json.loads(cases).items():
    arguments = HorovodOptions(**settings).for_backend(backend)
    train = with_torch if backend == "torch" else with_tensorflow
    with SummaryWriter(f"{logdir}/{name}/rank_{hvd.rank()}") as writer:
        for step, (loss, weight) in enumerate(train(arguments, target=1 + 2 * hvd.rank())):
            writer.add_scalar("train/loss", loss, step)
            writer.add_scalar("train/weight", weight, step)
            writer.add_scalar("epoch", step // BATCHES, step)
    if hvd.rank() == 0:  # Horovod's own objects must be read back as their names.
        Path(logdir, f"{name}.given").write_text(json.dumps(HorovodOptions(**arguments).to_dict()))
