"""The reader against TensorBoard's own, on generated files."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util import tensor_util

from tb_ensemble_plugin.logs.reader import Reader
from tests.events import records
from tests.logs.contents import points_in, read

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FORMS = ("simple", "<f4", "<f8", "content<f4", "content<f8", "<i4", "<i8", "u1", "<f2", "image", "text")
values = st.tuples(st.sampled_from(["a", "b", "loss", "lose", "é/λ", "x" * 300]), st.sampled_from(FORMS))
shapes = st.lists(values, min_size=1, max_size=4, unique_by=lambda value: value[0])
first_steps = st.sampled_from([0, 120, 16380, 2**28 - 5, 2**35 - 5, -3, 2**63 - 100])


def add_value(event, tag, form, number):
    value = event.summary.value.add(tag=tag + " " + form if form in ("image", "text") else tag)
    if form == "simple":
        value.simple_value = number
    elif form == "image":
        value.image.encoded_image_string = b"\x07" + bytes(20) + records(Event(wall_time=1, step=5))
    elif form == "text":
        value.metadata.plugin_data.plugin_name = "text"
        value.tensor.CopyFrom(tensor_util.make_tensor_proto("words"))
    else:
        array = np.array(number).astype(form.removeprefix("content"))
        value.metadata.plugin_data.plugin_name = "scalars"
        value.tensor.ParseFromString(tf.make_tensor_proto(array).SerializeToString())
        if form.startswith("content"):
            value.tensor.ClearField("float_val")
            value.tensor.ClearField("double_val")
            value.tensor.tensor_content = array.tobytes()


def tensorboards_points(path):
    points = defaultdict(list)
    for event in EventFileLoader(str(path)).Load():
        for value in event.summary.value:
            if value.metadata.plugin_data.plugin_name == "scalars":
                points[value.tag].append((event.step, event.wall_time, float(tensor_util.make_ndarray(value.tensor))))
    return points


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.lists(shapes, min_size=1, max_size=3), first_steps, st.integers(1, 25)), min_size=1, max_size=3
    ),
    st.randoms(use_true_random=True),
)
def test_every_point_equals_tensorboards_whether_read_at_once_or_as_it_grows(any_buffer_size, files, rng):
    with tempfile.TemporaryDirectory() as scratch:
        whole, growing = Path(scratch, "whole"), Path(scratch, "growing")
        whole.mkdir()
        growing.mkdir()
        for index, (row, first_step, count) in enumerate(files):
            with (whole / f"events.out.tfevents.{index}").open("wb") as file:
                for step in range(first_step, first_step + count):
                    for shape in row:
                        event = Event(wall_time=1.7e9 + rng.random(), step=step)
                        for tag, form in shape:
                            add_value(event, tag, form, rng.choice([0.0, 2.0, rng.random() * 200]))
                        RecordWriter(file).write(event.SerializeToString())
        follower = Reader(growing)
        for share in (rng.random() / 2, 0.5 + rng.random() / 2, 1):
            for path in whole.iterdir():
                with (growing / path.name).open("ab") as file:
                    file.write(path.read_bytes()[file.tell() : int(path.stat().st_size * share)])
            followed = follower.refresh()
        for snapshot in (read(whole), followed):
            assert not snapshot.problems
            for log in snapshot.folders["."].logs:
                ours = {
                    tag: list(zip(p.steps.tolist(), p.wall_times.tolist(), p.values.tolist(), strict=True))
                    for tag, p in log.scalars.items()
                }
                assert ours == tensorboards_points(whole / log.file.name)
                assert all((np.diff(p.places.astype(int)) > 0).all() for p in log.scalars.values())


@pytest.mark.parametrize("dtype", ["bool", "bfloat16", "float16", "float32", "float64", *INTEGERS])
def test_tensorflow_writes_a_scalar_of_every_numeric_dtype(tmp_path, dtype):
    numbers = [0, 1] * 5 if dtype == "bool" else [0, 100, *range(8)] if dtype[0] == "u" else [0, -3, *range(8)]
    with tf.summary.create_file_writer(str(tmp_path)).as_default() as writer:
        for step, number in enumerate(numbers):
            tf.summary.write("x", tf.cast(number, dtype), step)
        writer.flush()
    assert list(points_in(read(tmp_path)).values()) == [list(enumerate(numbers))]


@pytest.mark.parametrize("fields", ["tsv", "stv", "vts", "tvs", "sv", "tv", "v", "tzv", "tzsv", "tsvz", "ttsv"])
def test_the_fields_of_an_event_may_come_in_any_order_and_the_last_of_a_kind_counts(tmp_path, fields):
    with (path := tmp_path / "events.out.tfevents.1").open("wb") as file:
        for step in range(100, 150):
            value = Event(summary={"value": [{"tag": "loss", "simple_value": step}]})
            time_step_value = (Event(wall_time=1.7e9 + step), Event(step=step), value)
            parts = dict(zip("tsv", (one.SerializeToString() for one in time_step_value), strict=True), z=b"\x10\0")
            RecordWriter(file).write(b"".join(parts[field] for field in fields))
    [points] = Reader(tmp_path).refresh().folders["."].logs[0].scalars.values()
    assert list(zip(points.steps, points.wall_times, points.values, strict=True)) == tensorboards_points(path)["loss"]


def test_thousands_of_tags_are_kept_apart(tmp_path):
    events = [Event(wall_time=1, step=step) for step in (1, 2) for _ in range(5000)]
    for index, event in enumerate(events):
        event.summary.value.add(tag=f"layer/{index % 5000:04}/norm", simple_value=index)
    (tmp_path / "tfevents").write_bytes(records(*events))
    expected = {("tfevents", f"layer/{index:04}/norm"): [(1, index), (2, index + 5000)] for index in range(5000)}
    assert points_in(read(tmp_path)) == expected
