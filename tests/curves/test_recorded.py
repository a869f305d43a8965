"""Logs that real frameworks wrote, against what their training loops noted. Each archive holds or names its scripts."""

import json
import math
import statistics
import tarfile
from pathlib import Path

import pytest

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.curves.axes import iteration_starts
from tb_ensemble_plugin.curves.findings.spikes import spikes_of
from tests.curves.answers import analysis_of, column, experiment_in

FIXTURES = Path(__file__).parents[1] / "fixtures" / "epochs"


def cases_in(archive, holding):
    with tarfile.open(FIXTURES / archive) as tar:
        truths = {
            name.partition("/")[0]: tar.extractfile(name).read()
            for name in tar.getnames()
            if name.endswith("truth.json")
        }
    return [case for case, truth in truths.items() if holding in json.loads(truth)]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    for archive in FIXTURES.glob("*.tar.xz"):
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
    return folder


def truth_of(case):
    return json.loads((case / "truth.json").read_text())


@pytest.mark.parametrize("case", cases_in("trainers.tar.xz", "series"))
def test_lightning_and_the_trainer_give_exact_epochs(cases, case):
    truth, found = truth_of(cases / case), {series.tag: series for series in tbe.load(cases / case).epochs()}
    for tag, logged in truth["series"].items():
        # `validate` and `test` log an epoch after the last that was trained. Those are final results.
        epochs = {epoch: values for epoch, values in logged.items() if not ("_then_" in case and epoch == "6")}
        if epochs != logged:
            final = tbe.load(cases / case).compare().rows[0].final[tag]
            assert final == pytest.approx(statistics.fmean(logged["6"]), rel=1e-3)
        assert {str(e.epoch): e["count"] for e in found[tag].epochs} == {e: len(v) for e, v in epochs.items()}, tag
        assert [e.mean for e in found[tag].epochs] == pytest.approx(
            list(map(statistics.fmean, epochs.values())), rel=1e-3
        )
    losses = [series for series in found.values() if series.metric == "loss" and series.split != "test"]
    assert sorted({e.epoch for series in losses for e in series.epochs if e.partial}) == (
        [] if "_then_" in case else truth["partial"]
    )


@pytest.mark.parametrize("case", cases_in("recorded.tar.xz", "series"))
def test_recorded_trainings_give_exact_epochs(cases, case):
    for true in truth_of(cases / case)["series"]:
        answer = tbe.load(cases / case / "logs", **true["needs"] or {}).epochs(true["tag"])
        [series] = [each for each in answer if each.runs == true.get("runs", [true.get("run")])]
        assert series.split == true["split"]
        assert series.kind == true["kind"].replace("per_evaluation", "per_epoch")
        assert [(e.epoch, e["count"]) for e in series.epochs] == [(e["epoch"], e["count"]) for e in true["epochs"]]
        assert [e.mean for e in series.epochs] == pytest.approx(
            [e.get("finite", e).get("mean") for e in true["epochs"]]
        )
        assert not any(e.partial for e in series.epochs)


def test_an_estimator_is_unknown_until_it_is_told(cases):
    series = tbe.load(cases / "estimator_tf115/logs").epochs()
    assert {(one.boundaries, len(one.epochs)) for one in series} == {("unknown", 0)}
    assert "set the steps per epoch" in series[0].evidence


def test_a_setting_that_agrees_is_not_led_astray_by_a_racing_counter(cases):
    counts = column(cases / "sticker_tf115/logs", "train/model/train/loss", steps_per_epoch=88)
    assert counts == dict.fromkeys(range(16), 88)


def test_the_mislabelled_batch_is_the_only_spike(cases):
    true = truth_of(cases / "sticker_tf115")["spike"]
    [loss] = [one for one in experiment_in(cases / "sticker_tf115/logs").series if one.tag == true["tag"]]
    assert [(int(spike.at.position), spike.value) for spike in spikes_of(loss)] == [(true["epoch"], true["value"])]


def test_restarts_are_marked_and_the_replaced_attempt_can_be_shown(cases):
    for name in ("purged", "unpurged"):
        experiment = analysis_of(cases / "torch_resume_diverge/logs").experiments[name]
        assert [(r.step, r.position, r.replaced) for r in experiment.restarts] == [(228, 4.0, 57 + 21 + 1)]
        [attempt] = experiment.replaced.values()
        assert {one.tag: one.table.count.tolist() for one in attempt} == {
            "train/loss": [57] * 5 + [21],
            "val/loss": [1] * 5,
        }


def test_ranks_in_one_folder_can_each_be_shown(cases):
    experiment = experiment_in(cases / "ddp_same_folder_resumed/logs")
    assert [series[0].table.count.tolist() for series in experiment.ranks.values()] == [[10] * 5] * 2
    assert [restart.replaced for restart in experiment.restarts] == [12]


@pytest.mark.parametrize(("case", "components"), [("pytorch_float32", None), ("scipy_float64_two_metrics", 1)])
def test_a_loss_dat_opens_as_a_run_by_iteration(cases, case, components):
    history = truth_of(cases / case)["history"]
    for split in ("train", "test"):
        sums = {
            step: math.fsum(losses) for step, losses in zip(history["steps"], history[f"loss_{split}"], strict=True)
        }
        assert column(cases / case / "logs", f"{split}/loss", "mean", loss_components=components) == pytest.approx(sums)


def test_an_ambiguous_loss_dat_asks_for_the_number_of_losses(cases):
    answer = tbe.load(cases / "scipy_float64_two_metrics/logs").epochs()
    assert not answer
    assert "--loss-components" in answer.problems[0].message


def test_adanets_iterations_are_marked_on_the_axis_and_are_no_restarts():
    search = analysis_of(Path(__file__).parents[2] / "demo_logs/adanet_search", steps_per_epoch=40).experiments["."]
    assert [(number, start.step) for number, start in iteration_starts(search).items()] == [
        (n, 240 * n) for n in range(4)
    ]
    assert [start.position for start in iteration_starts(search).values()] == pytest.approx([0, 6, 12, 18], abs=0.2)
    assert not search.restarts
