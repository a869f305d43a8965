"""An AdaNet search as an ensemble, now and after each of its iterations."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count, takewhile

from tb_ensemble_plugin.architecture.adanet.evidence import Evidence, gather
from tb_ensemble_plugin.architecture.adanet.history import History
from tb_ensemble_plugin.architecture.context import Context, Found
from tb_ensemble_plugin.architecture.counting import counted, total
from tb_ensemble_plugin.architecture.model import Ensemble, Iteration, Layer, Member, Numbers, flat
from tb_ensemble_plugin.architecture.tensorflow.adanet_graph import Subnetwork, born
from tb_ensemble_plugin.logs.model import Folder

_NO_GRAPH = (
    "No graph of {} survives, so layers and parameters are unknown. Open the whole model_dir, with its first event "
    "file or graph.pbtxt, or an exported SavedModel."
)
_NO_WEIGHTS = "The mixture weights are unknown: they are only in a checkpoint ({}), and none here holds them."
_LEADING = (
    "Iteration {} is not decided. This is the candidate with the least AdaNet loss so far; an Evaluator or a replay "
    "may choose another. Evaluate or export the estimator to record its choice."
)
_UNDECIDED = "Nothing here says which candidate leads iteration {}, so this is the ensemble before it."
_ONLY_NEWEST = "This ensembler reads only the members of iteration {}; older ones are listed but do not feed it."


def find(folder: Folder, context: Context) -> Found | None:
    evidence = gather(folder, context)
    if evidence is None:
        return None
    history = History(evidence)
    iterations = tuple(_iteration(evidence, history, number) for number in history.outcomes)

    def after(iteration: int) -> Ensemble | None:
        winner = history.winner(iteration)
        if winner is None or history.members(winner) is None:
            return None
        ensemble = _ensemble(evidence, history, winner)
        leading = (_LEADING.format(iteration),) if history.outcomes[iteration].by_loss else ()
        return replace(ensemble, iterations=iterations, notes=leading + ensemble.notes)

    final = after(history.last) or replace(_next_best(evidence, history, after), iterations=iterations)
    return Found(final, after, frozenset(evidence.parts))


def _next_best(evidence: Evidence, history: History, after: Callable[[int], Ensemble | None]) -> Ensemble:
    if previous := after(history.last - 1):
        return replace(previous, notes=(_UNDECIDED.format(history.last), *previous.notes))
    members = tuple(map(Member, evidence.served.builders)) if evidence.served else ()
    note = _UNDECIDED.format(history.last) if evidence.graphs and not members else _NO_GRAPH.format("the members")
    return counted(Ensemble(evidence.run, "adanet", members, notes=(note,)))


def _iteration(evidence: Evidence, history: History, number: int) -> Iteration:
    outcome = history.outcomes[number]
    candidates = history.candidates(number)
    members = [_layers(evidence, one) for one in (outcome.winner and history.members(outcome.winner)) or ()]
    params, at_least = total([layer for layers in members for layer in layers])
    return Iteration(
        number,
        outcome.winner,
        outcome.decided,
        candidates,
        losses=tuple(history.loss(number, candidate) for candidate in candidates),
        grew=None if outcome.winner is None else born(outcome.winner) == number,
        params=params if members and all(members) and not at_least else None,
        last_step=history.last_step(number),
    )


def _layers(evidence: Evidence, subnetwork: Subnetwork) -> tuple[Layer, ...]:
    """From the earliest graph that has it: later ones rebuild it frozen, without what only training uses."""
    graphs = (evidence.graphs[last] for last in sorted(evidence.graphs))
    return next((graph.layers[subnetwork] for graph in graphs if subnetwork in graph.layers), ())


def _ensemble(evidence: Evidence, history: History, winner: str) -> Ensemble:
    scope = f"adanet/iteration_{born(winner)}/ensemble_{winner}"
    graph = history.graph_of(winner)
    read = graph.inputs[winner] if graph and winner not in graph.weighted else ()
    members = []
    for place, subnetwork in enumerate(history.members(winner) or ()):
        name = f"t{subnetwork.iteration}_{subnetwork.builder}"
        own = evidence.subnetworks.get(name) or evidence.candidates.get(name)
        weight = _by_head(evidence, f"{scope}/weighted_subnetwork_{place}/logits", "/mixture_weight")
        layers = _layers(evidence, subnetwork)
        run = own.name if own else None
        members.append(
            Member(
                subnetwork.builder,
                layers,
                iteration=subnetwork.iteration,
                mixture_weight=weight,
                run=run,
                feeds_combiner=not read or subnetwork in read,
            )
        )
    weighted = any(member.mixture_weight is not None for member in members) or bool(graph and winner in graph.weighted)
    ensemble = Ensemble(
        evidence.run,
        "adanet",
        tuple(members),
        combiner="weighted sum" if weighted else "mean" if winner.endswith("_mean") else None,
        bias=_by_head(evidence, f"{scope}/bias", ""),
    )
    ensemble = counted(replace(ensemble, notes=tuple(_notes(evidence, ensemble, born(winner)))))
    if graph and winner in graph.by_matrices and ensemble.multiply_adds is not None:
        weights = [member.mixture_weight for member in members]
        mixing = None if None in weights else sum(len(flat(weight)) for weight in weights if weight is not None)
        return replace(ensemble, multiply_adds=mixing and ensemble.multiply_adds + mixing)
    return ensemble


def _notes(evidence: Evidence, ensemble: Ensemble, iteration: int) -> Iterator[str]:
    if missing := [member.name for member in ensemble.members if not member.layers]:
        yield _NO_GRAPH.format("the members" if len(missing) == len(ensemble.members) else ", ".join(missing))
    if ensemble.combiner == "weighted sum" and any(member.mixture_weight is None for member in ensemble.members):
        yield _NO_WEIGHTS.format("the folder `variables`" if evidence.exported else "model.ckpt-*.index and .data-*")
    if not all(member.feeds_combiner for member in ensemble.members):
        yield _ONLY_NEWEST.format(iteration)


def _by_head(evidence: Evidence, before: str, after: str) -> Numbers | None:
    """A variable's value; or, with several heads, which number their copies of it, the value for each."""
    checkpoint = evidence.checkpoint
    if checkpoint is None:
        return None
    names = (f"{before}_{head}{after}" if head else before + after for head in count())
    values = [checkpoint.value(name) for name in takewhile(checkpoint.entries.__contains__, names)]
    known = tuple(value for value in values if value is not None)
    if not known or len(known) < len(values):
        return None
    return known[0] if len(known) == 1 else known
