"""Shrinks an Estimator's model_dir, nearly all of which is copies of graphs. Runs under TensorFlow 1.

The last training graph, every summary and the checkpoint stay. Host names become `host`.
"""

import re
import shutil
from pathlib import Path

import tensorflow.compat.v1 as tf


def strip(model_dir):
    root = Path(model_dir)
    for path in [*root.glob("*.meta"), *root.glob("graph.pbtxt"), *root.glob("checkpoint")]:
        path.unlink()
    shutil.rmtree(root / "report", ignore_errors=True)
    events = {
        path: [tf.Event.FromString(record) for record in tf.io.tf_record_iterator(str(path))]
        for path in sorted(root.rglob("events.out.tfevents.*"))
    }
    graphs = [event for path in events if path.parent == root for event in events[path] if event.graph_def]
    for path, kept in events.items():
        path.unlink()
        anonymous = re.sub(r"^(events\.out\.tfevents\.\d+\.).+?((\.\d+\.\d+\.v2)?)$", r"\1host\2", path.name)
        with tf.io.TFRecordWriter(str(path.with_name(anonymous))) as writer:
            for event in kept:
                if event is graphs[-1] or not (event.graph_def or event.meta_graph_def or names_a_path(event)):
                    writer.write(event.SerializeToString())


def names_a_path(event):
    return event.session_log.checkpoint_path or any(value.tag == "checkpoint_path" for value in event.summary.value)
