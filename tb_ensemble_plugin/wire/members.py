"""The Members view's data. A *moment* is one of the times at which predictions were logged, by its index."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.export.members import members_json
from tb_ensemble_plugin.predictions.moments import Damaged, Moment, load, moments_of
from tb_ensemble_plugin.predictions.scores import Predictions
from tb_ensemble_plugin.predictions.sizes import Sizes, sizes_of
from tb_ensemble_plugin.predictions.sources import Source
from tb_ensemble_plugin.predictions.worth import standing_at
from tb_ensemble_plugin.wire.columns import Json

MOMENTS_SHOWN = 50
MEMBERS_TICKED_IN_A_REPORT = 10
_NUMBERS_READ = 200_000_000
_NUMBERS_SCORED_FOR_A_REPORT = 300_000_000


def brief(source: Source) -> Json:
    members = sum(len(track.latest.members) for track in source.tracks)
    return {"name": source.name, "members": members, "jobs": len(source.tracks)}


def history(analysis: Analysis, name: str) -> Json:
    """The scores at evenly spread moments, the last among them."""
    moments = moments_of(_source(analysis, name))
    room = min(len(moments), MOMENTS_SHOWN, max(_NUMBERS_READ // max(map(_size, moments)), 1))
    shown = []
    for index in sorted(set(np.linspace(len(moments) - 1, 0, room).round().astype(int).tolist())):
        with contextlib.suppress(Damaged):  # Opening that moment says why.
            standing, moment = standing_at(moments[index], analysis.cache), moments[index]
            alone = {member: one.score for member, one in zip(moment.names, standing.alone, strict=True)}
            shown.append({"index": index, "epoch": moment.epoch, "score": standing.ensemble.score, "alone": alone})
    return {"logged": len(moments), "moments": shown}


def worth(analysis: Analysis, name: str, index: int | None) -> Json:
    source = _source(analysis, name)
    return members_json(analysis, source, _moment(source, index))


def subset(analysis: Analysis, name: str, index: int | None, ticks: str) -> Json:
    """`ticks` has a 1 or a 0 for each member."""
    source = _source(analysis, name)
    moment = _moment(source, index)
    if len(ticks) != len(moment.names) or set(ticks) - set("01"):
        raise NotFound(f"ticks must have a 1 or a 0 for each of the {len(moment.names)} members")
    return _subset(load(moment), sizes_of(source, moment, analysis.model_of_run), ticks)


def for_a_report(analysis: Analysis, source: Source) -> Json:
    """With no server to ask, a report holds every subset's scores, from the last moment back, while that is cheap."""
    whole = history(analysis, source.name)
    moments, budget = moments_of(source), _NUMBERS_SCORED_FOR_A_REPORT
    details, subsets = {}, {}
    for index in (shown["index"] for shown in reversed(whole["moments"])):
        moment, count = moments[index], len(moments[index].names)
        details[index] = members_json(analysis, source, moment)
        if count <= MEMBERS_TICKED_IN_A_REPORT and (budget := budget - 2**count * max(_size(moment), 200_000)) >= 0:
            predictions, sizes = load(moment), sizes_of(source, moment, analysis.model_of_run)
            every = (f"{mask:0{count}b}" for mask in range(2**count))
            subsets[index] = {ticks: _subset(predictions, sizes, ticks) for ticks in every}
    return {"history": whole, "worth": details, "subsets": subsets}


def _subset(predictions: Predictions, sizes: Sizes, ticks: str) -> Json:
    members: Sequence[int] = [index for index, tick in enumerate(ticks) if tick == "1"]
    return {**asdict(predictions.together(members)), "params": sizes.of(members)}


def _size(moment: Moment) -> int:
    header = moment.records[0].header
    return len(moment.names) * header.examples * header.outputs


def _source(analysis: Analysis, name: str) -> Source:
    for source in analysis.predictions[0]:
        if source.name == name:
            return source
    raise NotFound(f"there are no predictions in {name!r}")


def _moment(source: Source, index: int | None) -> Moment:
    moments = moments_of(source)
    if index is not None and index >= len(moments):
        raise NotFound(f"predictions were logged only {len(moments)} times in {source.name!r}")
    return moments[-1 if index is None else index]
