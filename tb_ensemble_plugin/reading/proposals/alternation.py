"""Training and validation taking turns, which assumes one validation an epoch."""

from __future__ import annotations

import numpy as np

from tb_ensemble_plugin.reading.clocks import Index
from tb_ensemble_plugin.reading.facts import Facts, Turns
from tb_ensemble_plugin.reading.proposals.marked import by_marks
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.trace import Ints, Trace, gains_in, middle

_EVIDENCE = "Epochs end where validation follows training, which assumes one validation an epoch."


def by_alternation(facts: Facts) -> Reading | None:
    train, validation = facts.train, facts.validation
    if train is None or validation is None:
        return None
    if (ahead := facts.validated_each_step) is not None:
        first = facts.counts_from(int(train.steps[0]))
        return Reading("validated_step", _EVIDENCE, Index(first, train, ahead), first)
    if (turns := facts.turns) is None:
        return None
    numbers, base = _numbers(facts, turns, train, validation)
    reading = Reading("alternation", _EVIDENCE, counts_from=base)
    return by_marks(
        facts, reading, validation.order[turns.firsts], numbers, steps=turns.steps if turns.on_counter else None
    )


def _numbers(facts: Facts, turns: Turns, train: Trace, validation: Trace) -> tuple[Ints, int | None]:
    """The epoch that each validation ends: its own index if it shows one, or else as counted."""
    firsts, first_after, steps, on_counter = turns.firsts, turns.first_after, turns.steps, turns.on_counter
    if not on_counter and len(firsts) >= len(validation) - 1 and (gains_in(firsts) == 1).all() and steps[0] >= 0:
        spacing = gains_in(steps)
        counts_on = facts.past.is_new_model and steps[0] > 1
        if (spacing > 0).all() and (not len(spacing) or middle(spacing) == 1) and not counts_on:
            base = facts.counts_from(int(steps[0]), first_after)
            return steps - base, base
    done = 1
    if train.steps[0] > 2 and len(firsts) > 2 and train.stride == 1 and not facts.past.is_new_model:
        # A resume in a new folder. One epoch's worth is left alone: that is `epoch * batches + i`, counted from 1.
        lengths = gains_in(train.steps[first_after - 1])
        if 0 < lengths[0] < train.steps[0] - 1 and (lengths == lengths[0]).all():
            whole, rest = divmod(int(train.steps[first_after[0] - 1]) + 1, int(lengths[0]))
            done = whole if whole > 2 and rest <= 1 else 1
    return np.arange(done - 1, done - 1 + len(firsts)), None
