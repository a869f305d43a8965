"""What the Keras and PyTorch demo scripts share: the data, and where their logs go."""

import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

DEMO_LOGS = Path(__file__).resolve().parent.parent


class Digits(NamedTuple):
    train_images: NDArray[np.float32]
    validation_images: NDArray[np.float32]
    train_labels: NDArray[np.int64]
    validation_labels: NDArray[np.int64]


def load() -> Digits:
    """Images of 8 x 8 pixels, flattened and scaled to 0..1, in one split for every run."""
    images, labels = load_digits(return_X_y=True)
    images = (images / 16).astype(np.float32)
    return Digits(*train_test_split(images, labels, test_size=0.3, random_state=0, stratify=labels))


@contextmanager
def fresh_logdir(name: str) -> Iterator[Path]:
    """An empty folder in demo_logs. Afterwards, its event files no longer name this machine."""
    logdir = DEMO_LOGS / name
    shutil.rmtree(logdir, ignore_errors=True)
    yield logdir
    for file in list(logdir.rglob("*tfevents*")):
        file.rename(file.with_name(file.name.replace(f".{socket.gethostname()}.", ".host.")))
