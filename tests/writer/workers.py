"""Logs from worker processes that never close their Writer. Usage: LOGDIR; each way gets a folder in it."""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import tb_ensemble_plugin as tbe

MEMBERS, EPOCHS, BATCHES = 3, 4, 250


def train(where, member):
    writer = where if isinstance(where, tbe.Writer) else tbe.Writer(where / f"member_{member}")
    for step in range(EPOCHS * BATCHES):
        writer.add_scalar(f"member_{member}/loss", member + step // BATCHES, step)
        if (step + 1) % BATCHES == 0:
            writer.end_epoch()
    writer.add_scalar(f"member_{member}/last_word", 1, step)


def as_processes(context, where):
    processes = [context.Process(target=train, args=(where, member)) for member in range(MEMBERS)]
    [process.start() for process in processes]
    [process.join() for process in processes]


def in_pool(context, where):
    with context.Pool(2) as pool:  # Leaving this block kills the workers.
        pool.starmap(train, [(where, member) for member in range(MEMBERS)])


def in_executor(context, where):
    with ProcessPoolExecutor(1, context) as executor:
        list(executor.map(train, [where] * MEMBERS, range(MEMBERS)))


def in_joblib(_, where):
    from joblib import Parallel, delayed

    Parallel(2)(delayed(train)(where, member) for member in range(MEMBERS))


def in_bare_forks(_, where):
    for member in range(MEMBERS):
        if not os.fork():
            train(where, member)
            os._exit(0)
    for _ in range(MEMBERS):
        os.wait()


WAYS = [
    *((way, method) for way in (as_processes, in_pool, in_executor) for method in ("fork", "forkserver", "spawn")),
    (in_bare_forks, "fork"),
    (in_joblib, "spawn"),
]

if __name__ == "__main__":
    multiprocessing.set_forkserver_preload(["tb_ensemble_plugin.writer.writer"])
    for way, method in WAYS:
        folder = Path(sys.argv[1], f"{way.__name__}_{method}")
        way(multiprocessing.get_context(method), folder / "own")
        way(multiprocessing.get_context(method), tbe.Writer(folder / "shared"))
