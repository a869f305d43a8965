"""`version_1` was written by the first release and must open in every later one. Never write it again."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin import payload
from tb_ensemble_plugin.export.report_data import report_data
from tb_ensemble_plugin.logs.checksum import frame
from tb_ensemble_plugin.writer import events
from tests.writer.support import analysis_of, drawn, means

VERSION_1 = Path(__file__).with_name("version_1")
ODD = st.sampled_from([None, True, -1, 0, 1, 2**53, 10**30, 1e308, -1e308, "", "\x1b<", [], [[]], [-5], {}, [{}]])


def test_version_1_opens():
    logs = tbe.load(VERSION_1 / "writer")
    [model], [members], [run] = logs.ensembles(), logs.members(), logs.optimizers()
    assert [(one.name, one.params, one.mixture_weight) for one in model.members] == [("a", 6, 0.25), ("b", 12, 0.75)]
    assert (model.params, model.members[1].layers[1].output_shape) == (12, [None, 2])
    assert means(VERSION_1 / "writer", "train/loss") == [2.5, 1.25]
    assert (members.epoch, members.score, [one.alone for one in members.members]) == (1, 0.75, [0.5, 0.75])
    assert [(one.optimizer, one.stop_reason) for one in run.phases] == [("Horovod", None), ("L-BFGS", "maxiter")]
    assert run.phases[0].effective_batch_size == 256
    assert tbe.load(VERSION_1 / "keras").epochs("train/loss")[0].kind == "running_mean"
    assert list(drawn(VERSION_1 / "deepxde")["loss/pde", "train"])[:3] == [0, 10, 20]
    assert tbe.load(VERSION_1).epochs().problems == ()


def test_a_newer_version_is_reported_by_every_answer_and_the_rest_still_loads(tmp_path):
    shutil.copytree(VERSION_1 / "writer", tmp_path, dirs_exist_ok=True)
    (tmp_path / "newer.tfevents").write_bytes(frame(events.document("_ensemble/v2/model", b"\0")))
    logs = tbe.load(tmp_path)
    for answer in (logs.ensembles(), logs.epochs(), logs.members(), logs.optimizers()):
        [problem] = answer.problems
        assert (problem.path, len(answer) > 0) == ("newer.tfevents", True)
        assert "version 2" in problem.message and "upgrade" in problem.message


def stored_documents():
    return [(blob.tag, blob.text()) for blob in analysis_of(VERSION_1 / "writer").snapshot.folders["."].blobs]


def write(logdir, documents):
    (logdir / "x.tfevents").write_bytes(b"".join(frame(events.document(*one)) for one in documents))
    return tbe.load(logdir)


@pytest.mark.parametrize("damage", [b"", b"{", b"[]", b"\xff\xfe\x00", b'{"a": NaN}', b"[" * 100_000])
@pytest.mark.parametrize(
    ("tag", "lost"),
    [(payload.MODEL_TAG, 0), (payload.PREDICTIONS_TAG, 1), (payload.PREDICTED_VALUES_TAG, 1), (payload.PHASE_TAG, 2)],
)
def test_a_damaged_document_is_named_and_the_others_still_load(tmp_path, damage, tag, lost):
    logs = write(tmp_path, [(own, damage if own == tag else data) for own, data in stored_documents()])
    answers = [logs.ensembles(), logs.members(), logs.optimizers()]
    assert [len(answer) for answer in answers] == [int(index != lost) for index in range(3)]
    assert {problem.path for problem in answers[lost].problems} == {"x.tfevents"}


def places(value):
    for key, item in enumerate(value) if isinstance(value, list) else value.items():
        yield value, key
        if isinstance(item, list | dict):
            yield from places(item)


@settings(max_examples=150)
@given(st.data())
def test_any_field_may_hold_anything_and_every_answer_is_still_strict_json(tmp_path_factory, data):
    documents = stored_documents()
    index = data.draw(st.sampled_from([n for n, one in enumerate(documents) if one[0] != payload.PREDICTED_VALUES_TAG]))
    parsed = json.loads(documents[index][1])
    spots = list(places(parsed))
    holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    holder[key] = data.draw(ODD)
    documents[index] = documents[index][0], json.dumps(parsed).encode()
    logdir = tmp_path_factory.mktemp("odd")
    logs = write(logdir, documents)
    for answer in (logs.ensembles(), logs.members(), logs.optimizers()):
        assert len(answer) or answer.problems
        assert "\x1b" not in str(answer) + json.dumps(answer.to_dict(), allow_nan=False)
    json.dumps(report_data(analysis_of(logdir), "logs"), allow_nan=False, default=vars)
