"""Works out from the evidence who competed in each iteration, who won, and whom each candidate holds."""

from __future__ import annotations

import math
from dataclasses import dataclass

from tb_ensemble_plugin.architecture.adanet.evidence import Evidence, scalars
from tb_ensemble_plugin.architecture.tensorflow.adanet_graph import Graph, Subnetwork, born

_LOSS_TAG = "adanet_loss/adanet/adanet_weighted_ensemble"
_DEFAULT_ENSEMBLER = "complexity_regularized"


@dataclass(frozen=True)
class Outcome:
    winner: str | None
    decided: bool
    by_loss: bool = False
    """Chosen here, by the least training loss; AdaNet's Evaluator or a replay may choose another."""


class History:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._graphs = [evidence.graphs[last] for last in sorted(evidence.graphs)]
        self._starts: dict[int, int] = {}
        for name, folder in evidence.candidates.items():
            steps, _ = scalars(folder, _LOSS_TAG)
            if len(steps):
                self._starts[born(name)] = min(int(steps.min()), self._starts.get(born(name), 2**63))
        self.last = max([*evidence.graphs, *evidence.records, *map(born, evidence.candidates)], default=-1)
        self._members: dict[str, tuple[Subnetwork, ...] | None] = {}
        self.outcomes: dict[int, Outcome] = {}
        for iteration in range(self.last + 1):
            closed = iteration < self.last or iteration in evidence.records
            outcome = Outcome(self._closed_winner(iteration), True) if closed else self._open_outcome()
            self.outcomes[iteration] = outcome
            if outcome.winner:
                self.members(outcome.winner)  # In order, so that each builds on a known one.

    def candidates(self, iteration: int) -> tuple[str, ...]:
        if iteration in self._evidence.graphs:
            return self._evidence.graphs[iteration].candidates[iteration]
        new = [name for name in self._evidence.candidates if born(name) == iteration]
        return tuple(dict.fromkeys(filter(None, [self.winner(iteration - 1), *new, self.winner(iteration)])))

    def winner(self, iteration: int) -> str | None:
        return self.outcomes[iteration].winner if iteration in self.outcomes else None

    def loss(self, iteration: int, candidate: str) -> float | None:
        """The moving average of AdaNet's objective: from the checkpoint, or else as it was last logged."""
        checkpoint = self._evidence.checkpoint
        graph = self._evidence.graphs.get(iteration)
        kept_in = born(candidate) if graph and graph.reuses_losses else iteration
        stored = checkpoint and checkpoint.number(f"adanet/iteration_{kept_in}/candidate_{candidate}/adanet_loss")
        if stored:  # It is 0 until the first step.
            return stored
        if candidate not in self._evidence.candidates or iteration not in self._starts:
            return None
        steps, values = scalars(self._evidence.candidates[candidate], _LOSS_TAG)
        end = min((start for later, start in self._starts.items() if later > iteration), default=math.inf)
        during = values[(steps >= self._starts[iteration]) & (steps < end)]
        return float(during[-1]) if len(during) and math.isfinite(during[-1]) else None

    def last_step(self, iteration: int) -> int | None:
        evidence = self._evidence
        if iteration in evidence.records:
            return evidence.records[iteration].step
        if iteration < self.last or not self.outcomes[iteration].decided:
            return None
        step = evidence.step or (evidence.served and evidence.served.step)
        return int(step) if step and math.isfinite(step) else None

    def graph_of(self, candidate: str) -> Graph | None:
        return next((graph for graph in self._graphs if candidate in graph.inputs), None)

    def members(self, candidate: str) -> tuple[Subnetwork, ...] | None:
        if candidate not in self._members:
            self._members[candidate] = self._find_members(candidate)
        return self._members[candidate]

    def _find_members(self, candidate: str) -> tuple[Subnetwork, ...] | None:
        iteration = born(candidate)
        for number, record in self._evidence.records.items():
            if self.winner(number) == candidate:
                return record.members
        graph = self.graph_of(candidate)
        inputs = graph.inputs[candidate] if graph else ()
        read = tuple(filter(None, inputs))
        if graph and read == inputs and (candidate in graph.weighted or any(m.iteration < iteration for m in read)):
            return read
        # A mean reads only its newest members, and a matrix may read past a member to the features.
        new = tuple(member for member in read if member.iteration == iteration) or self._named(candidate, graph)
        if not new:
            return None
        if iteration == 0 or (len(new) == 1 and candidate.startswith(f"t{iteration}_{new[0].builder}_solo_")):
            return new
        previous = self.winner(iteration - 1)
        older = self.members(previous) if previous and born(previous) < iteration else None
        return None if older is None else (*older, *new)

    def _named(self, candidate: str, graph: Graph | None) -> tuple[Subnetwork, ...]:
        """The new member that a candidate is named after."""
        folders = [*self._evidence.subnetworks, *([] if self._evidence.subnetworks else self._evidence.candidates)]
        known = [Subnetwork(born(name), name.partition("_")[2]) for name in folders] if not graph else graph.layers
        fitting = [
            one
            for one in known
            if (stem := f"t{one.iteration}_{one.builder}") == candidate
            or candidate.startswith((f"{stem}_grow_", f"{stem}_solo_"))
        ]
        return tuple(sorted(fitting, key=lambda one: len(one.builder))[-1:])

    def _closed_winner(self, iteration: int) -> str | None:
        # The next iteration's first candidate is this one's winner.
        if (following := self._evidence.graphs.get(iteration + 1)) is not None:
            return following.candidates[iteration + 1][0]
        if record := self._evidence.records.get(iteration):
            newest = max(record.members, key=lambda member: member.iteration)
            if record.candidate is None:
                return f"t{newest.iteration}_{newest.builder}"
            return f"t{newest.iteration}_{record.candidate}_{record.ensembler or _DEFAULT_ENSEMBLER}"
        # Later graphs rebuild only the iterations in which the ensemble grew.
        for graph in self._graphs:
            later = min((number for number in graph.candidates if number > iteration), default=None)
            if later is not None and born(graph.candidates[later][0]) <= iteration:
                return graph.candidates[later][0]
        return None

    def _open_outcome(self) -> Outcome:
        evidence, candidates = self._evidence, self.candidates(self.last)
        for holder in (evidence, *evidence.exports):
            graph = holder.graphs.get(self.last)
            if graph and holder.exported and graph.chosen in range(len(candidates)) and self._is_current(holder.step):
                return Outcome(candidates[graph.chosen or 0], holder is evidence or self._has_ended(holder.step))
        served = evidence.served
        if served and self._is_current(served.step) and (evaluated := self._evaluated(candidates)):
            return Outcome(evaluated, self._has_ended(served.step))
        if len(candidates) == 1:
            return Outcome(candidates[0], evidence.exported or self._has_ended(evidence.step))
        losses = {name: loss for name in candidates if (loss := self.loss(self.last, name)) is not None}
        leader = min(losses, key=losses.__getitem__, default=None)
        # A SavedModel that fixes no winner serves the least loss.
        return Outcome(leader, evidence.exported and leader is not None, by_loss=not evidence.exported)

    def _is_current(self, step: float | None) -> bool:
        """Whether training has not gone on since that step."""
        now = self._evidence.step
        return now is None or step is None or step >= now

    def _has_ended(self, step: float | None) -> bool:
        """Whether the last iteration was over at that step: AdaNet says so, or it had run as long as the one before."""
        graph, trained = self._evidence.graphs.get(self.last), self._evidence.trained
        new = {f"t{one.iteration}_{one.builder}" for one in graph.layers if one.iteration == self.last} if graph else ()
        if new and self._evidence.step is not None and trained.issuperset(new):
            return True
        records = self._evidence.records
        ends = {-1: 0, **{number: record.step for number, record in records.items() if record.step}}
        if self.last - 1 not in ends or self.last - 2 not in ends:
            ends = {-1: 0, **{number - 1: start - 1 for number, start in self._starts.items() if number}}
        if step is None or self.last - 1 not in ends or self.last - 2 not in ends:
            return False
        return step - ends[self.last - 1] >= ends[self.last - 1] - ends[self.last - 2]

    def _evaluated(self, candidates: tuple[str, ...]) -> str | None:
        """The candidate that the latest evaluation served, if that was in the last iteration."""
        served = self._evidence.served
        assert served is not None
        stated = served.number("iteration")
        record = self._evidence.records.get(self.last - 1)
        began = (record and record.step) or self._starts.get(self.last, 0)
        if (served.step <= began) if stated is None else (stated != self.last):
            return None
        fitting = [name for name in candidates if self._builders(name) == served.builders]
        place = served.number(f"best_ensemble_index_{self.last}")
        if len(fitting) > 1 and place in range(len(candidates)) and candidates[int(place or 0)] in fitting:
            return candidates[int(place or 0)]
        if len(fitting) > 1:
            own = self._evidence.evaluations
            fitting = [name for name in fitting if name in own and own[name].number("loss") == served.number("loss")]
        return fitting[0] if len(fitting) == 1 else None

    def _builders(self, candidate: str) -> tuple[str, ...] | None:
        if members := self.members(candidate):
            return tuple(member.builder for member in members)
        evaluation = self._evidence.evaluations.get(candidate)
        return evaluation.builders if evaluation else None
