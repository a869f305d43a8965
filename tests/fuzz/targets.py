"""For each parser: a function that turns any bytes into a logdir, and the seeds to start from.

Random bytes seldom get past a checksum or a JSON parser, so most targets read them as edits to a real file.
"""

import io
import json
import math
import pickle
import shutil
import struct
import tarfile
import zipfile
import zlib
from functools import cache
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_ensemble_plugin.analysis import Analyst
from tb_ensemble_plugin.api import queries
from tb_ensemble_plugin.api.members import members
from tb_ensemble_plugin.export.report_data import report_data
from tb_ensemble_plugin.logs.checksum import frame
from tb_ensemble_plugin.logs.reader import Reader
from tb_ensemble_plugin.settings import Settings
from tests.events import records, scalar_event

ROOT = Path(__file__).parents[2]
SEARCH = ROOT / "demo_logs/adanet_search"
EVENTS = "events.out.tfevents.1"
TAGS = (
    *("train/loss", "val/loss", "test/loss", "epoch", "train/epoch", "lr", "loss_step", "loss_epoch", "accuracy"),
    *("batch_loss", "epoch_loss", "evaluation_loss_vs_iterations", "hp_metric", "train/total_flos", "global_step/sec"),
    "iteration/adanet/iteration",
)
NUMBERS = (0, 1, 2, 3, 0.5, 1.5, -1, 1e12, 3e38, math.nan, math.inf)
JUMPS = (1, 1, 1, 0, 0, 2, 10, -1, -5, 2**62)
JUNK = (
    None,
    True,
    0,
    -1,
    3,
    10**30,
    0.5,
    "",
    "Dense",
    [],
    [None],
    [[1, 2]],
    {},
    {"class_name": "Functional", "config": {}},
)


def ask_everything(path):
    """Fails on an exception, on JSON that is not strict, and on a fault that was caught and reported."""
    analyst = Analyst(path)
    snapshot = analyst.reader.refresh()
    for settings in (Settings.of(), Settings.of(3, restarts="append")):
        analysis = analyst.analyse(snapshot, settings)
        json.dumps(report_data(analysis, "logs"), allow_nan=False, default=vars)
        for query in (queries.ensembles, queries.epochs, queries.compare, members, queries.optimizers):
            result = query(analysis)
            json.dumps(result.to_dict(), allow_nan=False)
            assert not [problem for problem in result.problems if "please report" in problem.message], result.problems
            str(result)
        if not analysis.experiments:
            break


def groups(data, size):
    return list(zip(*[iter(data)] * size, strict=False))


def pick(options, *digits):
    return options[int.from_bytes(bytes(digits), "little") % len(options)]


def as_file(name, named=False):
    def build(folder, data):
        (folder / name).write_bytes(data)
        return folder / name if named else folder

    return build


def sound_records(folder, data):
    """Each piece is repeated, so that a layout is learned from it."""
    return as_file(EVENTS)(folder, b"".join(frame(piece) * 7 for piece in data.split(b"|||")))


def timeline(folder, data):
    files, steps, number, time = {}, {}, 0, 1e9
    for action, tag, jump, value in groups(data[:400], 4):
        run, tag = pick((".", ".", "train", "validation", "rank0", "rank1"), action >> 4), pick(TAGS, tag)
        number += action % 16 == 0
        events = files.setdefault((run, number if action % 16 != 1 else 0), [])
        if action % 16 == 2:
            steps.clear()
        for _ in range(1 + (action % 16 > 11) * 5):
            time += 1
            steps[tag] = (steps.get(tag, -1) + pick(JUMPS, jump) + 2**63) % 2**64 - 2**63
            events.append(scalar_event(tag, pick(NUMBERS, value) + (value > 127) * (steps[tag] % 99), steps[tag], time))
        if action % 16 == 3:
            events.append(Event(wall_time=time, step=steps[tag], session_log=SessionLog(status=SessionLog.START)))
    for (run, number), events in files.items():
        (folder / run).mkdir(exist_ok=True)
        (folder / run / f"{EVENTS}.{number}").write_bytes(records(*events) + bytes(data[0] // 240 * 20))
    return folder


def blobs_in(path, tag):
    return [blob for folder in Reader(path).refresh().folders.values() for blob in folder.blobs if blob.tag == tag]


@cache
def keras_configs():
    found = [blob.value().tensor.string_val[0] for blob in blobs_in(ROOT / "demo_logs", "keras")]
    return sorted(set(found), key=len)[::4]


def edited_json(text, data):
    document = json.loads(text)
    for low, high, action, other in groups(data[:40], 4):
        slots, pending = [], [document]
        while pending:
            node = pending.pop()
            keys = list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
            slots += [(node, key) for key in keys]
            pending += [node[key] for key in keys]
        if slots:
            (node, key), (donor, donor_key) = pick(slots, low, high), pick(slots, other, action)
            if action % 3:
                node[key] = json.loads(json.dumps(pick(JUNK, other) if action % 3 == 1 else donor[donor_key]))
            else:
                del node[key]
    return json.dumps(document)


def keras_file(folder, data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("config.json", edited_json(pick(keras_configs(), *data[:1]), data[1:]))
    content = bytearray(archive.getvalue())
    if data[:1] >= b"\xe0":  # The zip's own directory.
        for place, byte in groups(data[1:9], 2):
            content[-1 - place % 90] = byte
    return as_file("model.keras")(folder, content)


@cache
def graphs():
    with tarfile.open(ROOT / "tests/fixtures/architecture/tf1_graphs.tar.xz") as tar:
        found = [tar.extractfile(name).read() for name in tar.getnames() if name.endswith(".pb")]
    traced = [blob.event().graph_def for blob in blobs_in(ROOT / "demo_logs/torch_noisy_labels", "")]
    return [*sorted(found, key=len)[:3], *traced * 3]


def edited_graph(serialized, data):
    graph = GraphDef.FromString(serialized)
    for low, high, action, other in groups(data[:60], 4):
        node, donor = pick(graph.node, low, high), pick(graph.node, other, action)
        edit = action % 6
        if edit == 0:
            node.input[other % 3 :] = [donor.name]
        elif edit in (1, 2):
            setattr(node, "op" if edit == 1 else "name", donor.op if edit == 1 else donor.name[: other + 1])
        elif edit == 3:
            node.ClearField(pick(("attr", "input"), other))
        for value in node.attr.values() if edit > 3 else ():
            for shape in [value.shape] if value.HasField("shape") else value.list.shape:
                if edit == 4:
                    del shape.dim[other % 3 :]
                for dim in shape.dim[other % 2 :] if edit == 5 else ():
                    dim.size = pick((0, -1, -9, 7, 2**62), other)
    return graph.SerializeToString()


def graph_event(folder, data):
    return as_file(EVENTS)(folder, records(Event(graph_def=edited_graph(pick(graphs(), *data[:1]), data[1:]))))


@cache
def search_graph():
    [blob] = [blob for blob in blobs_in(SEARCH, "") if blob.kind == "graph"][-1:]
    return blob.event().graph_def


def model_dir(folder, data):
    for source in SEARCH.glob("[am]*.*"):
        shutil.copy(source, folder)
    victim = pick(sorted(folder.iterdir()), *data[:1])
    if victim.suffix == ".json":
        victim.write_text(edited_json(victim.read_text(), data[1:]))
    else:
        content = bytearray(victim.read_bytes())
        for low, high, byte in groups(data[1:31], 3):
            content[pick(range(len(content)), low, high)] = byte
        victim.write_bytes(content)
    return as_file(EVENTS)(folder, records(Event(graph_def=edited_graph(search_graph(), data[31:]))))


@cache
def stored_documents():
    """The first of each kind that the Writer stored in the demo."""
    folders = Reader(ROOT / "demo_logs").refresh().folders.values()
    blobs = [blob for folder in folders for blob in folder.blobs if blob.plugin == "ensemble"]
    firsts = {(blob.file.name, blob.tag): blob for blob in reversed(blobs)}
    return [blob.event().SerializeToString() for blob in sorted(firsts.values(), key=lambda b: (b.file.name, b.place))]


def payload(folder, data):
    events = [Event.FromString(stored) for stored in stored_documents()]
    texts = [event.summary.value[0].tensor.string_val for event in events]
    victim = pick([text for text in texts if text[0].startswith(b'{"')], *data[:1])
    victim[0] = edited_json(victim[0], data[1:]).encode()
    return as_file(EVENTS)(folder, records(*SCALARS, *events))


@cache
def checkpoints():
    """By name, as the frameworks wrote them."""
    with tarfile.open(ROOT / "tests/fixtures/architecture/checkpoints.tar.xz") as tar:
        return {name: tar.extractfile(name).read() for name in tar.getnames()}


def edited_bytes(content, data):
    content = bytearray(content)
    for low, high, action, other in groups(data[:24], 4):
        place, source = (pick(range(len(content)), *digits) for digits in ((low, high), (other, action)))
        if action % 4 == 3:
            content[place:place] = content[source : source + action // 4]
        else:
            content[place] = other
    return bytes(content)


def damaged_checkpoint(*names):
    def build(folder, data):
        name = pick(names, *data[:1])
        return as_file(name, named=True)(folder, edited_bytes(checkpoints()[name], data[1:]))

    return build


def torch_pickle(folder, data):
    """Inside a sound archive, since a zip's checksum would stop an edit from reaching the pickle's reader."""
    with zipfile.ZipFile(io.BytesIO(checkpoints()[pick(("state.pt", "module.pt"), *data[:1])])) as archive:
        [pickled] = [archive.read(name) for name in archive.namelist() if name.endswith("data.pkl")]
    with zipfile.ZipFile(folder / "model.pt", "w") as archive:
        archive.writestr("model/data.pkl", data[1:] if data[:1] >= b"\xf0" else edited_bytes(pickled, data[1:]))
    return folder


def safetensors_header(folder, data):
    content = checkpoints()["model.safetensors"]
    end = 8 + int.from_bytes(content[:8], "little")
    header = edited_json(content[8:end], data[4:]).encode()
    config = {"model_type": "a", "architectures": ["A"], "tie_word_embeddings": True, "base_model_name_or_path": "."}
    prefix = pick(("", "adapter_"), *data[:1])
    (folder / f"{prefix}config.json").write_text(edited_json(json.dumps(config), data[:4]))
    return as_file(f"{prefix}model.safetensors")(folder, len(header).to_bytes(8, "little") + header + content[end:])


@cache
def saved_models():
    """By name: boosters, pickles, ONNX and the rest, as their libraries wrote them."""
    fixtures, competition = ROOT / "tests/fixtures/architecture", ROOT / "demo_logs/tabular_competition"
    files = {path.name: path.read_bytes() for path in fixtures.glob("xgboost_2.*")}
    files["lightgbm.txt"] = (competition / "lightgbm/fold0.txt").read_bytes()
    files |= {f"{name}.joblib": (competition / name / "fold0.joblib").read_bytes() for name in ("forest", "mlp")}
    files |= {f"{name}.pkl": zlib.decompress(files[f"{name}.joblib"]) for name in ("forest", "mlp")}
    files["model.index"] = (SEARCH / "model.ckpt-960.index").read_bytes()
    for archive in ("exports", "agents", "adapters"):
        with tarfile.open(fixtures / f"{archive}.tar.xz") as tar:
            files |= {one.name.removeprefix("./"): tar.extractfile(one).read() for one in tar if one.isfile()}
    return files


def damaged_model(*names):
    def build(folder, data):
        name = pick(names, *data[:1])
        edit = edited_json if name.endswith(".json") else edited_bytes
        content = edit(saved_models()[name], data[1:])
        return as_file(f"model{Path(name).suffix}")(folder, content.encode() if isinstance(content, str) else content)

    return build, [bytes([index, 99, 9, 0, 0]) for index in range(len(names))]


def adapter(folder, data):
    folders = (pick(("classifier/", "embeddings/"), *data[:1]), "bases/llama/")
    names = [name for name in saved_models() if name.startswith(folders) and "generation" not in name]
    for name in names:
        content = saved_models()[name]
        if name == pick(names, *data[1:2]):
            is_json = name.endswith(".json")
            content = edited_json(content, data[2:]).encode() if is_json else edited_bytes(content, data[2:])
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


HEADERS = (
    ("log.csv", "epoch,step,loss,val_loss"),
    ("log.csv", "fold,epoch,phase,loss,timestamp"),
    ("training.log", "epoch,accuracy,loss,val_loss"),
    ("version_0/metrics.csv", "epoch,step,train_loss,val_loss,test_loss"),
    ("results.csv", "epoch,time,train/box_loss,metrics/mAP50(B)"),
    ("progress.csv", "time/total_timesteps,time/time_elapsed,rollout/ep_rew_mean"),
    ("progress.csv", "training_iteration,time_this_iter_s,timesteps_total,timestamp,loss"),
    ("trainer_state.json", "step,epoch,loss,eval_loss,train_runtime"),
)
CELLS = (*NUMBERS, "", "", "", "train", "val", "NA", '"', "1,5", "\n", "epoch", 1e308, -1e308, 2**63)
TRAINER_STATE = (
    b'{"global_step": 2,\n"log_history": [{"epoch": 1.0, "loss": 2, "step": 1}, {"eval_loss": 1, "step": 1}]}'
)


def table(folder, data):
    """A framework's header, over rows in which most cells count up."""
    name, header = pick(HEADERS, *data[:1])
    names = header.split(",")
    rows = [
        [pick(CELLS, cell) if cell > 127 else index // (1 + cell % 3) for cell in row]
        for index, row in enumerate(groups(data[1:400], len(names)))
    ]
    text = "".join(",".join(map(str, row)) + "\n" for row in (names, *rows))
    if name.endswith(".json"):
        text = json.dumps({"log_history": [dict(zip(names, row, strict=True)) for row in rows]})
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return folder


LINES = (
    "Epoch {}/{}",
    "Epoch {} [{}/9] loss: {} acc {}%",
    "2025-06-15 16:01:11 INFO step {} val_loss={} lr={}",
    "Validation",
    "Fold {}",
    "loss: {} accuracy: {}",
    "{}/{} ━━ 1s 2ms/step - loss: {} - val_loss: {}",
    "Epoch {}: 50%|█ | {}/{} [00:01<00:01, 1.0it/s, loss={}, val_loss={}]",
    " 50%|█ | {}/{} [00:01<00:01, 1.0it/s]",
    "{{'loss': {2}, 'epoch': {0}.{1}}}",
    "[{0}]\tvalid_1's l2: {2}",
    "Early stopping",
)


def printed(folder, data):
    """Lines as loops print them, whose first numbers mostly count up."""
    lines = (
        pick(LINES, kind).format(
            index // (1 + count % 7) % (1 + count), count % 5, pick(NUMBERS, value), 0.5, value / 7
        )
        for index, (kind, count, value) in enumerate(groups(data[:600], 3))
    )
    return as_file("train.log")(folder, "\n".join(lines).encode())


WANDB_RECORDS = (
    b"\x8a\x01\x06\x0a\x01a\x42\x01b|||",
    *(b"\x12\x12\x0a\x0c\x0a\x04loss\x82\x01\x030.5\x12\x02\x08%c|||" % step for step in range(3)),
)


def wandb_file(folder, data):
    """With sound checksums, which would otherwise stop an edit from reaching the records' reader."""
    framed = (struct.pack("<IHB", zlib.crc32(b"\1" + one), len(one), 1) + one for one in data[:9000].split(b"|||"))
    return as_file("run-a.wandb")(folder, b":W&B\xe1\xbe\0" + b"".join(framed))


PRINTOUT = (
    b"Variables: name (type shape) [size]\n"
    b"adanet/iteration_1/ensemble_t1_dnn/weighted_subnetwork_1/subnetwork/dense/kernel:0"
    b" (float32_ref 64x16) [1024, bytes: 4096]\n"
    b"dense/bias:0 (float32_ref 16) [16, bytes: 64]\nTotal size of variables: 1040\n"
)
SCALARS = [scalar_event("loss", 0.5, step) for step in (0, 1, 200)]
TARGETS = {
    "framing": (as_file(EVENTS), [records(*SCALARS * 4)]),
    "records": (sound_records, [b"|||".join(event.SerializeToString() for event in SCALARS)]),
    "timeline": (
        timeline,
        [bytes([12, 0, 0, 1, 4, 1, 0, 1] * 4), bytes([44, 9, 0, 1, 36, 10, 0, 1, 52, 11, 6, 1] * 3)],
    ),
    "loss_dat": (as_file("loss.dat"), [b"# step, loss_train, loss_test, metrics_test\n0 1e-01 2 3 2 5\n1 2 3 4 3 6\n"]),
    "csv": (
        as_file("log.csv", named=True),
        [b"epoch,phase,fold,loss,time\n0,train,0,0.5,1\n0,val,0,,2\n1,train,1,nan,3\n"],
    ),
    "table": (table, [bytes([index, 1, 2, 3, 4, 5, 6, 7] * 6) for index in range(len(HEADERS))]),
    "json_lines": (
        as_file("log.jsonl"),
        [b'{"step": 1, "loss": NaN}\n{"step": 2, "epoch": 0.5, "val": {"loss": 1}}\n'],
    ),
    "printed": (printed, [bytes(range(first, 250, step)) for first, step in ((0, 1), (3, 7), (1, 16))]),
    "history": (as_file("history.json"), [b'{"a": {"epoch": [1, 2], "loss": [2, 1], "val": {"loss": [3, NaN]}}}']),
    "history_pickle": (as_file("history.pkl"), [pickle.dumps({"loss": [2.0, 1.0], "val_loss": [3, 2]})]),
    "wandb": (wandb_file, [b"".join(WANDB_RECORDS)]),
    "trainer_state": (as_file("trainer_state.json"), [TRAINER_STATE]),
    "printout": (as_file("printout.txt", named=True), [PRINTOUT]),
    "payload": (payload, [bytes([index, 1, 0, 1, 0]) for index in range(4)]),
    "keras": (keras_file, [bytes(9)]),
    "graph": (graph_event, [bytes([index, 1, 0, 0, 0]) for index in range(6)]),
    "pickle": (torch_pickle, [bytes([index]) + bytes(8) for index in range(2)]),
    "torch": (damaged_checkpoint("state.pt", "first_format.pth"), [bytes([index] * 9) for index in range(2)]),
    "safetensors": (safetensors_header, [bytes([index] * 12) for index in range(2)]),
    "hdf5": (damaged_checkpoint("model.h5", "model.weights.h5", "model.keras"), [bytes([n] * 9) for n in range(3)]),
    "lightgbm": damaged_model("lightgbm.txt"),
    "xgboost": damaged_model("xgboost_2.ubj", "xgboost_2.deprecated"),
    "catboost": damaged_model("Lossguide.cbm", "SymmetricTree.cbm", "Lossguide.json", "SymmetricTree.json"),
    "joblib": damaged_model("mlp.pkl", "forest.pkl", "mlp.joblib", "Depthwise.pkl"),
    "onnx": damaged_model("mean.onnx", "tied.onnx", "forest.onnx", "linear.onnx"),
    "archive": damaged_model("ppo/agent.zip", "model.index"),
    "adapter": (adapter, [bytes([index] * 10) for index in range(4)]),
    "model_dir": (model_dir, [bytes([index] * 40) for index in range(5)]),
}
