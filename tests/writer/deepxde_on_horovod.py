"""DeepXDE's own Horovod path, as rank 0 of 2. Usage: LOGDIR.

Horovod must be compiled against MPI and one TensorFlow release, so a stand-in that sends nothing takes its place.
tests/backends has the real one.
"""

import os
import sys
from types import ModuleType, SimpleNamespace

import tensorflow as tf

import tb_ensemble_plugin as tbe

hvd = ModuleType("horovod.tensorflow")
hvd.Average, hvd.Sum, hvd.Adasum = 0, 1, 2
methods = {"compress": None, "decompress": None}
hvd.Compression = SimpleNamespace(none=type("NoneCompressor", (), methods), fp16=type("FP16Compressor", (), methods))
hvd.compression = SimpleNamespace(Compression=hvd.Compression)
hvd.init, hvd.is_initialized, hvd.size, hvd.rank = lambda: None, lambda: True, lambda: 2, lambda: 0
hvd.DistributedOptimizer = lambda optimizer, **_: optimizer
hvd.broadcast_global_variables = lambda _: tf.no_op()
sys.modules |= {
    "horovod": SimpleNamespace(tensorflow=hvd),
    "horovod.tensorflow": hvd,
    "mpi4py": SimpleNamespace(MPI=SimpleNamespace(COMM_WORLD=None)),
}
os.environ |= {"OMPI_COMM_WORLD_SIZE": "2", "DDE_BACKEND": "tensorflow.compat.v1", "CUDA_VISIBLE_DEVICES": ""}

import deepxde as dde  # noqa: E402
from deepxde.optimizers.config import set_hvd_opt_options  # noqa: E402

set_hvd_opt_options(compression=hvd.Compression.fp16, op=hvd.Sum, backward_passes_per_step=3)
data = dde.data.Function(dde.geometry.Interval(-1, 1), lambda x: x**2, 8, 8)
model = dde.Model(data, dde.nn.FNN([1, 4, 1], "tanh", "Glorot uniform"))
model.compile("adam", lr=0.01, verbose=0)
model.train(iterations=10, display_every=5, callbacks=[tbe.DeepXDECallback(sys.argv[1])], verbose=0)
