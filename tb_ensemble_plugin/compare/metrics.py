"""Which metric and split to rank by."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from tb_ensemble_plugin.compare.selection import way_of_the_curves
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.curves.findings.best import judged_split
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.names.metrics import (
    REWARD,
    goal_of,
    is_about_the_job,
    is_total_loss,
    may_be_a_score,
    metric_rank,
)
from tb_ensemble_plugin.names.tags import SPLITS, Split, parse_tag
from tb_ensemble_plugin.patterns import regex

_CUSTOMARY = ("^accuracy$", r"(^|[/_])map(_?50|$|_)", REWARD.pattern, r"(^|[/_])fid($|[/_\d])", "accuracy")
"""What people judge by where there is no total loss, after what the producer's own users do."""
_NUMBER = regex(r"(?<![^/_])[0-9]{1,4}(?![^/_])")


def default_metric(experiments: Sequence[Experiment]) -> tuple[str | None, Split]:
    """A held-out metric that most runs have. Training values would beat any of those, so they come last."""
    curves = Counter[tuple[str, Split]]()
    for pairs, runs in Counter([experiment.splits_with_curves for experiment in experiments]).items():
        curves.update(dict.fromkeys(pairs, runs))
    scores = {
        pair: n
        for pair, n in curves.items()
        if goal_of(pair[0]) and not (pair[1] == "train" and is_about_the_job(pair[0]))
    }
    finals = Counter(
        pair
        for one in experiments
        for pair in {(curve.series[0].metric, curve.split) for curve in one.final_results.values()}
    )
    held_out = {pair: n for pair, n in scores.items() if pair[1] != "train"}
    if not held_out and all(goal_of(metric) == "min" for metric, _ in scores):
        # A held-out curve that clearly moves is a score, even if we do not know its name.
        unnamed = (pair for pair in curves if pair[1] != "train" and may_be_a_score(pair[0]))
        held_out = {pair: curves[pair] for pair in unnamed if way_of_the_curves(pair[0], experiments)}
    final_scores = {pair: n for pair, n in finals.items() if goal_of(pair[0])}
    candidates = held_out or scores or final_scores or curves or finals
    own = tuple(
        dict.fromkeys(pattern for one in {e.producer: None for e in experiments} for pattern in one.own_metrics)
    )
    partners = {one.metric: one.name.pairs_with for e in experiments for one in e.series if one.name.pairs_with}

    def preference(pair: tuple[str, Split]) -> tuple[object, ...]:
        (metric, split), count = pair, candidates[pair]
        kind = partners.get(metric) or metric
        # A training loss says little where a reward or a sample's quality is logged beside it.
        patterns = (*own, *_CUSTOMARY) if split != "train" else (*own, *_CUSTOMARY[1:-1])
        place = next((index for index, pattern in enumerate(patterns) if re.search(pattern, kind)), len(patterns))
        tiers = (not is_total_loss(kind), place) if split != "train" else (place, not is_total_loss(kind))
        has_most = 2 * count > len(experiments)
        return not has_most, 0 if has_most else -count, split == "test", *tiers, -count, metric_rank(kind), metric

    return min(candidates, key=preference) if candidates else (None, "train")


def note_on_siblings(metric: str, split: Split, experiments: Sequence[Experiment]) -> str | None:
    """If other tags count on from the metric's: `Train_0/Loss`, then `Train_1/Loss` and so on."""
    for number in _NUMBER.finditer(metric):
        tags = {one.metric: one.tag for e in experiments for one in e.series if one.split == split}
        before, after = metric[: number.start()], metric[number.end() :]
        following = (f"{before}{n:0{len(number.group())}}{after}" for n in itertools.count(int(number.group())))
        if len(found := list(itertools.takewhile(tags.__contains__, following))) > 1:
            others = tags[found[1]] + f" to {tags[found[-1]]}" * (len(found) > 2)
            return f"{tags[metric]} ranks alone, without {others}; choose another metric to rank by that."
    return None


def split_for(metric: str, experiments: Sequence[Experiment]) -> Split:
    """Where some runs call their held-out data `validation` and others `test`, the majority's word counts."""
    counts = Counter(split for one in experiments for split in SPLITS if (metric, split) in one.splits_with_curves)
    if counts["test"] > counts["validation"]:
        return "test"
    return judged_split(+counts or [one.split for e in experiments for one in e.by_metric.get(metric, ())])


def named_metric(wanted: str, experiments: Sequence[Experiment]) -> tuple[str, Split]:
    """`wanted` may also be spelled as a tag is, and then chooses the split. Raises NotFound if nothing has it."""
    if any(wanted in experiment.by_metric for experiment in experiments):
        return wanted, split_for(wanted, experiments)
    name = parse_tag(wanted)
    series = [one for experiment in experiments for one in (*experiment.series, *experiment.finals)]
    # The last is the metric as the tag alone would give it, with a fold's or the run's name still in it.
    found = (
        next((one for one in series if one.tag == wanted), None)
        or next((one for one in series if one.metric == name.metric), None)
        or next((one for one in series if parse_tag(one.tag).metric == name.metric), None)
    )
    if found is None and is_total_loss(name.metric):  # `loss` will do for `average_loss` or `cost`.
        found = min((one for one in series if is_total_loss(one.metric)), key=lambda one: one.metric, default=None)
    if found is None:
        metrics = {metric for experiment in experiments for metric in experiment.by_metric}
        listed = ", ".join(sorted(metrics, key=metric_rank)[:30]) or "none"
        raise NotFound(f"no run has the metric {wanted!r}; there are: {listed}")
    splits = {one.split for one in series if one.tag == wanted}
    if len(splits) == 1:
        return found.metric, splits.pop()
    return found.metric, name.split or split_for(found.metric, experiments)
