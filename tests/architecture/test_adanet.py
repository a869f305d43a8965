"""Real searches of AdaNet 0.5 to 0.9, whole and with parts missing."""

import math
import shutil

import numpy as np
import pytest
import tensorflow as tf

from tb_ensemble_plugin.architecture import graphs
from tb_ensemble_plugin.architecture.find import find_models
from tb_ensemble_plugin.architecture.model import walk
from tb_ensemble_plugin.architecture.sources import is_watched
from tb_ensemble_plugin.cache import Cache
from tb_ensemble_plugin.logs.reader import Reader
from tests.architecture.support import DEMO_LOGS, find, names, only, unpack, write_events

EXPORTED = ["nested_05", "slashes_062", "strategies_08", "stalls_09"]
CASES = [*EXPORTED, "stopped_08"]
DEMO = DEMO_LOGS / "adanet_search"


def assert_true_members(ensemble, truth):
    assert names(ensemble.members) == truth["builders"]
    true_shapes = [truth["variables"][f"{member.iteration}:{member.name}"] for member in ensemble.members]
    for member, shapes in zip(ensemble.members, true_shapes, strict=True):
        assert sorted(list(weight.shape) for layer in walk(member.layers) for weight in layer.weights) == sorted(shapes)
    params = sum(math.prod(shape) for shapes in true_shapes for shape in shapes)
    assert (ensemble.params, ensemble.bytes, ensemble.at_least) == (params, 4 * params, False)


def winners(ensemble):
    return [iteration.winner for iteration in ensemble.iterations]


def remove(folder, *patterns):
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def rewrite_events(folder, keep):
    for path in list(folder.rglob("*tfevents*")):
        events = [event for event in tf.compat.v1.train.summary_iterator(str(path)) if keep(event)]
        path.unlink()
        write_events(path.parent, *events)


@pytest.fixture
def demo(tmp_path):
    return shutil.copytree(DEMO, tmp_path / "search")


@pytest.mark.parametrize("case", CASES)
def test_a_model_dir_gives_the_served_members_with_the_variables_that_their_builders_made(case, tmp_path):
    truth = unpack(case, tmp_path)
    ensemble = only(tmp_path / "model")
    assert_true_members(ensemble, truth)
    assert all(member.run.endswith(f"/t{member.iteration}_{member.name}") for member in ensemble.members)


@pytest.mark.parametrize("case", EXPORTED)
def test_a_saved_model_gives_the_same_as_its_model_dir_by_folder_or_by_file(case, tmp_path):
    truth = unpack(case, tmp_path)
    original = only(tmp_path / "model")
    for path in (tmp_path / "saved", *tmp_path.glob("saved/saved_model.*")):
        ensemble = only(path)
        assert_true_members(ensemble, truth)
        assert [one.mixture_weight for one in ensemble.members] == [one.mixture_weight for one in original.members]
        assert winners(ensemble) == winners(original)


@pytest.mark.parametrize("case", CASES)
def test_event_files_alone_give_the_members_and_winners_but_no_weights(case, tmp_path):
    truth = unpack(case, tmp_path)
    whole = only(tmp_path / "model")
    remove(tmp_path / "model", "architecture-*", "*.ckpt-*", "graph.pbtxt")
    ensemble = only(tmp_path / "model")
    assert_true_members(ensemble, truth)
    assert winners(ensemble) == winners(whole)
    assert {member.mixture_weight for member in ensemble.members} == {None}
    assert ensemble.combiner == "mean" or any("checkpoint" in note for note in ensemble.notes)


@pytest.mark.parametrize("lost", ["graph.pbtxt", "*.meta"])
def test_without_event_files_the_graph_comes_from_another_copy(lost, tmp_path):
    truth = unpack("stopped_08", tmp_path)
    remove(tmp_path / "model", "**/*tfevents*", lost)
    assert_true_members(only(tmp_path / "model"), truth)


@pytest.mark.parametrize("case", ["nested_05", "slashes_062", "stopped_08", "stalls_09"])
def test_mixture_weights_and_bias_are_what_tensorflow_loads(case, tmp_path):
    unpack(case, tmp_path)
    ensemble = only(tmp_path / "model")
    winner = winners(ensemble)[-1]
    scope = f"adanet/iteration_{winner[1]}/ensemble_{winner}"
    load = tf.train.load_checkpoint(str(tmp_path / "model")).get_tensor
    for place, member in enumerate(ensemble.members):
        true_weight = load(f"{scope}/weighted_subnetwork_{place}/logits/mixture_weight")
        assert np.array_equal(member.mixture_weight, true_weight)
    assert np.array_equal(ensemble.bias, load(f"{scope}/bias"))


def test_layers_of_many_kinds_have_their_types_widths_and_shapes(tmp_path):
    unpack("stalls_09", tmp_path)
    ensemble = only(tmp_path / "model")
    weighted = [layer for layer in ensemble.members[1].layers if layer.weights]
    assert [(one.type, one.units or one.filters, one.activation, one.output_shape[1:]) for one in weighted] == [
        ("SeparableConv2D", 4, "relu", (4, 4, 4)),
        ("BatchNormalization", None, None, (4, 4, 4)),
        ("Conv2DTranspose", 4, "linear", (8, 8, 4)),
        ("Conv1D", 5, "tanh", (3, 5)),
        ("LSTM", 6, None, (6,)),
        ("LayerNormalization", None, None, (6,)),
        ("Dense", 3, "linear", (3,)),
    ]
    assert [iteration.grew for iteration in ensemble.iterations] == [True, False, True, True]


def test_a_search_stopped_in_an_iteration_has_a_leader_and_says_so(tmp_path):
    unpack("stopped_08", tmp_path)
    ensemble = only(tmp_path / "model")
    last = ensemble.iterations[-1]
    assert [iteration.decided for iteration in ensemble.iterations] == [True, True, False]
    assert last.winner == last.candidates[last.losses.index(min(last.losses))]
    assert "not decided" in ensemble.notes[0]


def test_a_mean_lists_older_members_that_do_not_feed_it(tmp_path):
    unpack("strategies_08", tmp_path)
    assert [member.feeds_combiner for member in only(tmp_path / "model").members] == [False, True]


def test_each_iteration_shows_the_ensemble_and_the_weights_as_they_were():
    final = only(DEMO)
    earlier = [only(DEMO, iteration) for iteration in range(4)]
    assert [len(ensemble.members) for ensemble in earlier] == [1, 2, 2, 3]
    assert [iteration.params for iteration in final.iterations] == [ensemble.params for ensemble in earlier]
    assert [iteration.grew for iteration in final.iterations] == [True, True, False, True]
    assert earlier[3] == final
    assert len({ensemble.members[0].mixture_weight for ensemble in earlier}) == 3


def test_the_last_iteration_has_a_last_step_once_it_is_decided(tmp_path):
    assert [iteration.last_step for iteration in only(DEMO).iterations] == [240, 480, 720, 960]
    unpack("stopped_08", tmp_path)
    assert only(tmp_path / "model").iterations[-1].last_step is None


def test_with_no_earlier_iteration_to_measure_by_adanets_own_notes_show_that_the_last_ended(demo):
    remove(demo, "architecture-*", "ensemble")
    assert only(demo).iterations[-1].decided
    remove(demo, "train_manager/t3/t3_deep.json")
    assert not only(demo).iterations[-1].decided


def test_an_iteration_that_never_ran_is_refused_with_those_that_did():
    snapshot = Reader(DEMO, watch=is_watched).refresh()
    with pytest.raises(LookupError, match="iteration 9; those known are 0, 1, 2, 3"):
        find_models(snapshot, Cache()).ensemble(".", 9)
    with pytest.raises(LookupError, match="no ensemble in run 'other'"):
        find_models(snapshot, Cache()).ensemble("other", 0)


def test_an_evaluation_from_an_earlier_iteration_is_not_taken_for_the_last(demo):
    rewrite_events(demo / "eval", lambda event: event.step < 960)
    remove(demo, "*.ckpt-*")
    ensemble = only(demo)
    assert (len(ensemble.members), ensemble.iterations[-1].decided) == (3, False)


@pytest.mark.parametrize("lost", [[], ["architecture-*", "*.ckpt-*", "ensemble", "subnetwork", "events.*"]])
def test_with_no_graph_left_the_members_are_named_and_their_sizes_unknown(lost, demo):
    rewrite_events(demo, lambda event: not event.graph_def)
    remove(demo, *lost)
    ensemble = only(demo)
    assert [(member.name, member.params) for member in ensemble.members] == [
        (name, None) for name in ("linear", "shallow", "wide")
    ]
    assert ensemble.params is None
    assert "No graph" in ensemble.notes[0]


@pytest.mark.parametrize(
    ("pattern", "content", "cause"),
    [
        ("architecture-1.json", lambda data: data[:40], "cut off"),
        ("architecture-1.json", lambda data: b'{"subnetworks": 3}', "cannot be read"),
        ("*.index", lambda data: data[:-9], "cut off or damaged"),
        ("*.index", lambda data: data[:90] + b"\xff" + data[91:], "cut off or damaged"),
        ("*.index", lambda data: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("*.data-*", lambda data: bytes(len(data)), "cut off or damaged"),
    ],
)
def test_a_damaged_file_is_named_with_its_cause_and_the_rest_still_loads(pattern, content, cause, demo):
    (file,) = demo.glob(pattern)
    file.write_bytes(content(file.read_bytes()))
    (ensemble,), (problem,) = find(demo)
    whole = only(DEMO)
    assert problem.path == file.name
    assert cause in problem.message
    assert (ensemble.params, winners(ensemble)) == (whole.params, winners(whole))
    assert ensemble.members[0].mixture_weight in (None, whole.members[0].mixture_weight)


def test_a_live_search_is_followed_without_parsing_a_graph_twice(tmp_path, monkeypatch):
    parsed = []
    read_graph = graphs.read_graph
    monkeypatch.setattr(graphs, "read_graph", lambda data: parsed.append(len(data)) or read_graph(data))
    for name in ("a", "b"):
        shutil.copytree(DEMO, tmp_path / name, ignore=shutil.ignore_patterns("*.ckpt-*"))
    reader, cache = Reader(tmp_path, watch=is_watched), Cache()
    before, _ = find_models(reader.refresh(), cache).ensembles()
    for file in DEMO.glob("*.ckpt-*"):
        shutil.copy(file, tmp_path / "a")
    cache.sweep()
    after, _ = find_models(reader.refresh(), cache).ensembles()
    assert [[one.bias is not None for one in found] for found in (before, after)] == [[False, False], [True, False]]
    assert len(parsed) == 1
