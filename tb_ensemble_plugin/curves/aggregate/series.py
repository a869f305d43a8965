"""From a rank's history to its series, and from several ranks' series to pooled ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tb_ensemble_plugin.curves.aggregate.bundles import bundles_of
from tb_ensemble_plugin.curves.aggregate.running_means import calm_down, is_running_mean
from tb_ensemble_plugin.curves.aggregate.table import EMPTY, Rows, Table, pooled, tabulate, tabulate_each
from tb_ensemble_plugin.curves.boundaries.history import Entry, History
from tb_ensemble_plugin.curves.boundaries.labels import Boundaries, Labelled
from tb_ensemble_plugin.curves.model import Kind, Series
from tb_ensemble_plugin.curves.names import Split
from tb_ensemble_plugin.curves.producers import FULL_BATCH
from tb_ensemble_plugin.curves.timeline import Trace

REMEDY = "Set the steps per epoch, or log a scalar called `epoch` with each batch."


def series_of(histories: Sequence[History]) -> list[list[Series]]:
    """Those of each history. Many at once cost little more than one."""
    measured = _measured([entry for history in histories for entry in history.entries.values()])
    found = []
    for history in histories:
        entries = history.entries.values()
        figures = {
            (entry.trace.name.metric, entry.trace.split): entry.labelled
            for entry in entries
            if entry.trace.name.pace == "epoch" and entry.labelled is not None and not entry.trace.name.is_echo
        }
        found.append([_series(entry, measured.get(entry), figures, history) for entry in entries])
    return found


def _measured(entries: Sequence[Entry]) -> dict[Entry, tuple[Rows, bool]]:
    """For those that have points in epochs: the statistics, and whether the epochs calm down."""
    placed = [(entry, entry.labelled) for entry in entries if entry.labelled is not None and len(entry.labelled.epochs)]
    found: dict[Entry, tuple[Rows, bool]] = {}
    for bundle in bundles_of([labelled for _, labelled in placed]):
        members = [placed[index][0] for index in bundle.members]
        # A lone test point is a final result.
        open_epochs = [None if one.trace.split == "test" and len(one.trace) == 1 else one.open_epoch for one in members]
        found.update(zip(members, zip(tabulate_each(bundle, open_epochs), calm_down(bundle), strict=True), strict=True))
    return found


def unplaced(trace: Trace, reason: str) -> Series:
    kind: Kind = "per_epoch" if trace.name.pace in ("epoch", "evaluation") else "per_batch"
    return _of_one_run(trace, kind, "unknown", reason, Rows(EMPTY), ())


def _of_one_run(
    trace: Trace, kind: Kind, boundaries: Boundaries, evidence: str, rows: Rows, labelled: tuple[Labelled, ...]
) -> Series:
    run, name = trace.run, trace.name
    return Series(
        run, (run,), trace.tag, name, name.metric, trace.split, kind, boundaries, evidence, rows, (trace,), labelled
    )


def by_step(labelled: Labelled, evidence: str) -> Series:
    """For points that are each an epoch of their own."""
    return _of_one_run(labelled.trace, "per_epoch", "steps", evidence, Rows(tabulate(labelled, None)), (labelled,))


def _series(
    entry: Entry, measured: tuple[Rows, bool] | None, by_epoch: Mapping[tuple[str, Split], Labelled], history: History
) -> Series:
    trace, labelled, verdict = entry.trace, entry.labelled, entry.verdict
    if verdict.boundaries == "unknown":
        return unplaced(trace, f"{verdict.evidence} {REMEDY}")
    if labelled is None or measured is None:
        return unplaced(trace, f"The logs do not show which epoch these points belong to. {REMEDY}")
    rows, calms = measured
    figures = by_epoch.get((trace.name.metric, trace.split))
    kind = _kind(labelled, figures, history, calms)
    if kind == "running_mean":
        rows = Rows(_with_final_means(rows.table(), labelled, figures))
    elif kind == "per_batch" and trace.split != "train" and _last_evaluation_is_under_way(labelled):
        table = rows.table()
        rows = Rows(replace(table, partial=np.append(table.partial[:-1], True)))
    evidence = verdict.evidence
    if labelled.trace is not trace and (left_out := len(trace) - len(labelled.trace)):
        evidence += f" {left_out:,} of the points were logged outside any epoch and are left out."
    return _of_one_run(labelled.trace, kind, verdict.boundaries, evidence, rows, (labelled,))


def _kind(labelled: Labelled, figures: Labelled | None, history: History, calms: bool) -> Kind:
    trace = labelled.trace
    if trace.name.is_running_mean or FULL_BATCH in history.producers:
        return "running_mean" if trace.name.is_running_mean else "per_epoch"
    if trace.name.pace != "batch" and len(trace) == len(labelled.epochs):
        anchor = history.entries[history.anchor] if history.anchor else None
        if (
            trace.split != "train"
            or trace.name.pace is not None
            or anchor is None
            or anchor.labelled is None
            or not len(anchor.labelled.epochs)
        ):
            return "per_epoch"
        # Batches that are logged less than once an epoch are still batches: they share their steps with those.
        batches = anchor.labelled
        sparse = batches.trace.name.pace == "batch" or batches.epochs[-1] - batches.epochs[0] >= len(batches.epochs)
        gapped = labelled.epochs[-1] - labelled.epochs[0] >= len(trace)
        if not (sparse and np.array_equal(trace.steps, batches.trace.steps)) and not (gapped and trace.stride > 1):
            return "per_epoch"
    return "running_mean" if is_running_mean(labelled, figures, history.producers, calms) else "per_batch"


def _with_final_means(table: Table, labelled: Labelled, figures: Labelled | None) -> Table:
    mean = labelled.trace.values[labelled.bounds[1:] - 1].astype(np.float64)
    if figures is not None:
        _, mine, theirs = np.intersect1d(labelled.epochs, figures.epochs, return_indices=True)
        mean[mine] = figures.trace.values[figures.bounds[theirs + 1] - 1]
    finite = np.isfinite(mean)
    return replace(table, mean=np.where(finite, mean, np.nan), weight=np.where(finite, table.weight, 0))


def _last_evaluation_is_under_way(labelled: Labelled) -> bool:
    """It is if all before it have the same number of batches, and it has fewer."""
    counts = labelled.counts
    return bool(counts[-1] < counts[0] and (counts[:-1] == counts[0]).all())


def pool(parts: Sequence[Series], name: str) -> Series:
    """One tag over several ranks. It goes by `name` if the ranks have runs of their own."""
    if len(parts) == 1:
        return parts[0]
    runs = tuple(dict.fromkeys(part.run for part in parts))
    lead = next((part for part in parts if part.boundaries == "unknown"), parts[0])
    known = lead.boundaries != "unknown"
    return replace(
        lead,
        run=runs[0] if len(runs) == 1 else name,
        runs=runs,
        rows=Rows(pooled([part.table for part in parts]) if known else EMPTY),
        traces=tuple(trace for part in parts for trace in part.traces),
        labelled=tuple(labelled for part in parts for labelled in part.labelled) if known else (),
    )


def distinct_metrics(series: Sequence[Series]) -> Mapping[int, str]:
    """By index, another name for each series that would be mistaken for a second account of the same curve."""

    if len({(one.metric, one.split) for one in series}) == len(series):
        return {}

    def slot(one: Series, metric: str) -> tuple[str, str, str]:
        pace = (
            one.name.pace
            if one.name.pace in ("epoch", "evaluation")
            else "epoch"
            if one.kind == "per_epoch"
            else "batch"
        )
        return metric, one.split, pace

    slots = Counter(slot(one, one.metric) for one in series if not one.name.is_echo)
    clashing = {metric for (metric, _, _), count in slots.items() if count > 1}
    renamed: dict[int, str] = {}
    taken: set[tuple[str, str, str]] = set()
    contested = [(index, one) for index, one in enumerate(series) if one.metric in clashing and not one.name.is_echo]
    for index, one in sorted(contested, key=lambda item: (-len(item[1].table), len(item[1].run), len(item[1].tag))):
        folder = one.run.rpartition("/")[2]
        same_tag = sum(other.tag == one.tag and other.split == one.split for _, other in contested) > 1
        names = (one.name.spelled, f"{one.name.spelled} ({folder})" if same_tag else one.tag, f"{one.tag} ({one.run})")
        renamed[index] = next((name for name in names if slot(one, name) not in taken), names[-1])
        taken.add(slot(one, renamed[index]))
    return renamed
