"""Files that no framework would write: each is refused by name, and none raises."""

import io
import json
import random
import zipfile

import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_ensemble_plugin.export.diagram import ensemble_svg
from tb_ensemble_plugin.export.ensemble_table import ensemble_table
from tb_ensemble_plugin.logs.reader import Reader
from tb_ensemble_plugin.wire.models import ensemble_json
from tests.architecture.support import DEMO_LOGS, find, keras_event, write_events


def dense(name="d", reads="d", units=2, width=3):
    config = {"name": name, "units": units, "batch_input_shape": [None, width]}
    return {"class_name": "Dense", "name": name, "config": config, "inbound_nodes": [[[reads, 0, 0, {}]]]}


def sequential(*layers):
    return json.dumps({"class_name": "Sequential", "config": {"name": "s", "layers": layers}})


def functional(*layers):
    return json.dumps({"class_name": "Functional", "config": {"name": "f", "layers": layers, "output_layers": []}})


def nested(depth):
    return '{"class_name": "Sequential", "config": {"layers": [' * depth + "]}}" * depth


def graph(*nodes, shape=(2, 2)):
    """With a variable `w` and an input `x`."""
    made = GraphDef()
    variable = made.node.add(name="w", op="VariableV2")
    variable.attr["dtype"].type = 1
    for size in shape:
        variable.attr["shape"].shape.dim.add(size=size)
    for name, op, *inputs in (("x", "Placeholder"), *nodes):
        made.node.add(name=name, op=op, input=inputs)
    return made.SerializeToString()


def archive(name, content, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as zipped:
        zipped.writestr(name, content)
    return buffer.getvalue()


def understated(data):
    """The same archive, claiming that its one entry is small."""
    at = data.rindex(b"PK\x01\x02") + 24
    return data[:at] + (100).to_bytes(4, "little") + data[at + 4 :]


CONFIGS = {
    "cycle": (functional(dense("a", "b"), dense("b", "a")), "cycle"),
    "missing layer": (functional(dense("a", "b")), "does not have"),
    "nested 100 deep": (nested(100), "64 levels of nesting"),
    "nested 10,000 deep": (nested(10_000), "64 levels of nesting"),
    "huge": (sequential(dense(units=10**30)), "numbers in one weight"),
    "negative": (sequential(dense(units=-1)), "impossible dimension"),
    "too many": (sequential(*[dense()] * 20_001), "20,000 layers"),
    "cut off": (sequential(dense())[:50], "cut off"),
    "not a model": ("[1, 2]", "cannot be read"),
}
GRAPHS = {
    "cycle": (graph(("a", "MatMul", "b", "w"), ("b", "Relu", "a")), "cycle"),
    "nested": (graph(("a/" * 10_000 + "m", "MatMul", "x", "w")), "64 levels of nesting"),
    "huge": (graph(("m", "MatMul", "x", "w"), shape=[2**62] * 2), "numbers in one weight"),
    "traced cycle": (graph(("i", "IO Node"), ("a", "aten::add", "b"), ("b", "aten::add", "a")), "cycle"),
    "cut off": (graph()[:-3], "cut off"),
}
FILES = {
    "pointer": ("saved_model.pb", lambda: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    "empty": ("saved_model.pb", bytes, "is empty"),
    "cut text": ("graph.pbtxt", lambda: b'node {\n  name: "a"\n  op: "Const"\n  attr {\n', "cut off"),
    "deep text": (
        "graph.pbtxt",
        lambda: b"node { attr { value { func { " + b"attr { value { func { " * 10_000,
        "not a graph",
    ),
    "picture": ("photo.png", lambda: b"\x89PNG" + b"a" * 100_000, "no known format"),
    "bomb": ("model.keras", lambda: archive("config.json", bytes(2**25)), "which is the limit"),
    "lying bomb": ("model.keras", lambda: understated(archive("config.json", bytes(2**25))), "not a .keras archive"),
    "bzip2": ("model.keras", lambda: archive("config.json", "{}", zipfile.ZIP_BZIP2), "does not use"),
    "cut archive": ("model.keras", lambda: archive("config.json", "{}")[:40], "cut off"),
    "other archive": ("model.keras", lambda: archive("a.txt", ""), "without a config.json"),
    "hdf5": ("model.keras", lambda: b"\x89HDF\r\n\x1a\n" + b"\x07" * 200, "damaged HDF5"),
}


@pytest.mark.parametrize(
    ("event", "cause"),
    [pytest.param(keras_event(config), cause, id=f"config: {name}") for name, (config, cause) in CONFIGS.items()]
    + [pytest.param(Event(graph_def=data), cause, id=f"graph: {name}") for name, (data, cause) in GRAPHS.items()],
)
def test_an_impossible_model_is_refused_and_the_next_run_still_loads(event, cause, tmp_path):
    write_events(tmp_path / "bad", event)
    write_events(tmp_path / "good", keras_event(sequential(dense())))
    (ensemble,), (problem,) = find(tmp_path)
    assert (ensemble.run, ensemble.params) == ("good", 8)
    assert problem.path.startswith("bad/events")
    assert cause in problem.message


@pytest.mark.parametrize("case", FILES)
def test_a_file_that_cannot_be_parsed_is_named_with_the_cause(case, tmp_path):
    name, content, cause = FILES[case]
    (tmp_path / name).write_bytes(content())
    ensembles, (problem,) = find(tmp_path / name)
    assert (ensembles, problem.path) == ([], name)
    assert cause in problem.message


def test_a_broken_config_gives_way_to_the_graph_beside_it(tmp_path):
    write_events(tmp_path, keras_event("{"), Event(graph_def=graph(("m", "MatMul", "x", "w"))))
    (ensemble,), problems = find(tmp_path)
    assert (ensemble.source, ensemble.params, len(problems)) == ("graph", 4, 1)


def scrambled_config(blob, dice):
    config = json.loads(blob.value().tensor.string_val[0])
    slots, waiting = [], [config]
    for holder in waiting:
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            slots.append((holder, key))
            waiting += [holder[key]] if isinstance(holder[key], dict | list) else []
    for holder, key in dice.sample(slots, 3):
        holder[key] = dice.choice([None, -1, 0, 2**70, 1.5, "x", [], {}, [[]], True])
    return keras_event(json.dumps(config))


def scrambled_graph(blob, dice):
    made = GraphDef.FromString(blob.event().graph_def)
    for _ in range(1 + len(made.node) // 30):
        node, other = dice.choice(made.node), dice.choice(made.node)
        field = dice.choice(["op", "input", "attr"])
        node.ClearField(field)
        if field == "op":
            node.op = other.op
    return Event(graph_def=made.SerializeToString())


@pytest.mark.parametrize(
    ("run", "scramble", "rounds"),
    [
        ("keras_ensemble/train", scrambled_config, 100),
        ("torch_noisy_labels", scrambled_graph, 60),
        ("adanet_search", scrambled_graph, 10),
    ],
)
def test_a_real_model_with_random_damage_is_shown_or_refused(run, scramble, rounds, tmp_path):
    blobs = Reader(DEMO_LOGS / run).refresh().folders["."].blobs
    blob = next(one for one in blobs if one.tag == ("keras" if scramble is scrambled_config else ""))
    for seed in range(rounds):
        write_events(tmp_path / str(seed), scramble(blob, random.Random(seed)))
    ensembles, problems = find(tmp_path)
    assert ensembles
    assert not {one.run for one in ensembles} & {problem.path.partition("/")[0] for problem in problems}
    for ensemble in ensembles:
        assert json.loads(json.dumps(ensemble_json(ensemble), default=vars, allow_nan=False))["run"] == ensemble.run
        assert "Total parameters" in ensemble_table(ensemble)
        assert ensemble_svg(ensemble).endswith("</svg>")
