"""Propose, check, choose. The cheapest reading wins; if a different one is as cheap, the epochs are unknown."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.reading.checks import DOUBT, SUPPORT, VETO, Finding, findings_on
from tb_ensemble_plugin.reading.ends import open_epoch
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.proposals.alternation import by_alternation
from tb_ensemble_plugin.reading.proposals.marked import by_figure, by_marker
from tb_ensemble_plugin.reading.proposals.scalar import by_scalar
from tb_ensemble_plugin.reading.proposals.steps import by_batch_index, by_plain_step, by_repeated_step, by_stated_steps
from tb_ensemble_plugin.reading.reading import SOURCES, Cost, Reading

Proposer = Callable[[Facts], Reading | None]

_GENERAL: tuple[Proposer, ...] = (
    by_scalar,
    by_figure,
    by_batch_index,
    by_repeated_step,
    by_alternation,
    by_stated_steps,
    by_plain_step,
)
_UNMARKED = Reading("unmarked", "Nothing in these logs marks the end of an epoch.")


class Judged(NamedTuple):
    reading: Reading
    cost: int
    findings: tuple[tuple[str, Finding], ...] = ()
    """Each with the name of its check."""

    def said(self, *charges: int) -> list[str]:
        return [finding.says for _, finding in self.findings if finding.charge in charges]


def judged(facts: Facts, reading: Reading) -> Judged:
    prior = SOURCES[reading.source].cost
    if prior is Cost.STATED or reading.clock is None or not (findings := tuple(findings_on(facts, reading))):
        return Judged(reading, prior)
    charges = [finding.charge for _, finding in findings]
    # Statements may all repeat one fact, so together they count once.
    return Judged(reading, prior + sum([charge for charge in charges if charge > 0]) + min([0, *charges]), findings)


def candidates(facts: Facts, framework: Proposer) -> list[Judged]:
    """The cheapest first. What the user marked or a framework states has no rivals."""
    own = by_marker(facts) or framework(facts)
    if own and SOURCES[own.source].cost is Cost.STATED:
        return [judged(facts, own)]
    proposed = filter(None, [own, *[propose(facts) for propose in _GENERAL], _UNMARKED])
    return sorted([judged(facts, reading) for reading in proposed], key=attrgetter("cost"))


def chosen(facts: Facts, ranked: Sequence[Judged]) -> Reading:
    best = ranked[0]
    tied = [one for one in ranked if one.cost == best.cost]
    if all(one.reading.clock for one in tied) and all(are_alike(facts, best.reading, one.reading) for one in tied[1:]):
        evidence = " ".join([best.reading.evidence, *best.said(SUPPORT)])
        return best.reading.but(best.reading.source, evidence, open_epoch(facts, best.reading))
    if unknown := next((one for one in tied if not one.reading.clock and one.reading is not _UNMARKED), None):
        return unknown.reading
    doubts = [says for one in ranked for says in one.said(DOUBT, VETO)][:1]
    # That a step might be an epoch is true of nearly any log, and worth saying only beside a doubt.
    rivals = [one for one in tied if one.reading.clock and (one.reading.source != "plain_step" or doubts)]
    reads = list(dict.fromkeys(SOURCES[one.reading.source].reads for one in rivals))
    if len(reads) > 1:
        doubts.append(f"It may be that {reads[0]}, or that {reads[1]}; the logs do not decide.")
    return Reading("unmarked", " ".join(doubts)) if doubts else _UNMARKED


def are_alike(facts: Facts, one: Reading, other: Reading) -> bool:
    if one is other:
        return True
    mine, theirs = (reading.place(facts.train or facts.validation) for reading in (one, other))
    if mine is None or theirs is None:
        return mine is theirs
    return np.array_equal(mine.numbers, theirs.numbers) and np.array_equal(mine.bounds, theirs.bounds)
