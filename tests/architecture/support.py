"""Writing and reading logs for the architecture tests."""

import json
import tarfile
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event

from tb_ensemble_plugin.architecture.find import find_models
from tb_ensemble_plugin.architecture.sources import is_watched
from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.logs.checksum import frame
from tb_ensemble_plugin.logs.reader import Reader

FIXTURES = Path(__file__).parents[1] / "fixtures" / "architecture"
DEMO_LOGS = Path(__file__).parents[2] / "demo_logs"


def find(path, iteration=None):
    return find_models(Reader(path, watch=is_watched).refresh(), Cache()).ensembles(iteration)


def only(path, iteration=None):
    """The one ensemble in logs that have no problems."""
    (ensemble,), problems = find(path, iteration)
    assert problems == []
    return ensemble


def unpack(case, folder):
    """Returns the fixture's true answers."""
    with tarfile.open(FIXTURES / f"{case}.tar.xz") as tar:
        tar.extractall(folder, filter="data")
    return json.loads((folder / "truth.json").read_text())


def write_events(folder, *events):
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "events.out.tfevents.1.host", "ab") as file:
        file.writelines(frame(event.SerializeToString()) for event in events)


def keras_event(config):
    event = Event()
    value = event.summary.value.add(tag="keras")
    value.metadata.plugin_data.plugin_name = "graph_keras_model"
    value.tensor.dtype = 7
    value.tensor.string_val.append(config.encode())
    return event


def names(parts):
    return [part.name for part in parts]
