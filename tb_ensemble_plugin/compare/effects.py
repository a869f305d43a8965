"""Which setting mattered: how much of the variation in a sweep's scores each hyperparameter explains.

The score is taken as a sum of one effect for each hyperparameter. They are fitted one after the other, the clearest
first, so that a setting gets no credit for having been tried along with a good value of another. docs/sweeps.md has
the method in full.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tb_ensemble_plugin.compare.distributions import f_tail
from tb_ensemble_plugin.compare.hparams import varying
from tb_ensemble_plugin.names.hparams import Hparams
from tb_ensemble_plugin.reading.trace import Floats, Ints

FEWEST_RUNS = 6
MOST_SETTINGS = 40
_MOST_RANGES = 8
_LEVEL = 0.05
_FAR_OUT = 10
"""In interquartile ranges. One such score would be nearly all of the variance."""


class Trial(NamedTuple):
    settings: Hparams
    score: float
    group: str
    """Shared with its repeats."""


@dataclass(frozen=True)
class Effect:
    names: tuple[str, ...]
    """Several, where they always change together."""
    share: float | None = None
    """None where the runs cannot tell."""
    p: float | None = None
    is_clear: bool = False
    """Whether it is beyond chance, allowing for the number of settings that were tested."""


@dataclass(frozen=True)
class Effects:
    effects: tuple[Effect, ...]
    """The largest first."""
    noise: float | None
    """The share that repeats differ by; None without repeats."""
    notes: tuple[str, ...]


class _Factor(NamedTuple):
    names: tuple[str, ...]
    codes: Ints
    """For each run, the number of its value. Numbers are coded in their order."""
    numbers: int
    """How many of the values are numbers. They have the first codes."""
    places: Floats
    """Each of those numbers; its logarithm where they span orders of magnitude, as learning rates do."""


def effects_of(trials: Sequence[Trial]) -> Effects:
    factors = _factors([trial.settings for trial in trials])
    notes = [
        f"{', '.join(one.names[:-1])} and {one.names[-1]} always change together, "
        "so these runs cannot tell which of them mattered."
        for one in factors
        if len(one.names) > 1
    ]
    if len(factors) > MOST_SETTINGS:
        notes.append(f"The first {MOST_SETTINGS} of {len(factors):,} settings were tested.")
        factors = factors[:MOST_SETTINGS]
    scores = np.array([trial.score for trial in trials])
    if len(trials) < FEWEST_RUNS or not factors or scores.min() == scores.max():
        too_few = f"There are too few runs to tell: {len(trials)}, where it takes at least {FEWEST_RUNS}."
        why = too_few if len(trials) < FEWEST_RUNS else "All these runs have the same score."
        return Effects(tuple(Effect(one.names) for one in factors), None, (why, *notes))
    low, high = np.percentile(scores, [25, 75])
    if high > low and max(low - scores.min(), scores.max() - high) > _FAR_OUT * (high - low):
        ordered = np.sort(scores)
        scores = (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / 2
        notes.append("A few scores lie far from the rest, so the shares are of the runs' ranks.")
    scores = scores / np.abs(scores).max()
    scores = (scores - scores.mean()) / scores.std(ddof=1)
    effects, units = _fitted(factors, scores)
    if units < FEWEST_RUNS:
        # So few leave chance unmeasured, and a share of 0% would be taken for a finding.
        effects = [effect if effect.is_clear else Effect(effect.names) for effect in effects]
        notes.append(
            f"There are only {units} combinations of settings, and no full grid: it takes {FEWEST_RUNS} to tell."
        )
    elif units < 3 * len(factors) or all(effect.share is None for effect in effects):
        s = "s" * (len(factors) > 1)
        notes.append(f"There are too few runs for {len(factors)} setting{s}: only a very large effect can show.")
    elif not any(effect.is_clear for effect in effects):
        notes.append("No setting explains more than chance would.")
    effects.sort(key=lambda effect: (effect.share is None, -(effect.share or 0), effect.p or 0))
    noise = _noise(scores, _coded([trial.group for trial in trials]))
    # The two are estimated apart, and could otherwise come to a little more than the whole.
    rest = max(1 - sum(effect.share or 0 for effect in effects), 0)
    return Effects(tuple(effects), noise and min(noise, rest), tuple(notes))


def _coded(values: Sequence[Hashable]) -> Ints:
    codes: dict[Hashable, int] = {}
    return np.array([codes.setdefault(value, len(codes)) for value in values])


def _factors(tables: Sequence[Hparams]) -> list[_Factor]:
    factors: list[_Factor] = []
    for name in varying(tables):
        values = [table.get(name, ...) for table in tables]
        numbers = sorted({value for value in values if isinstance(value, int | float)})
        places = np.array(numbers, np.float64)
        places = np.log(places) if numbers and 0 < 10 * places[0] < places[-1] else places
        own = _Factor((name,), _coded([*numbers, *values])[len(numbers) :], len(numbers), places)
        twin = next((place for place, other in enumerate(factors) if _change_together(own, other)), None)
        if twin is None:
            factors.append(own)
        else:
            factors[twin] = factors[twin]._replace(names=(*factors[twin].names, name))
    return factors


def _change_together(a: _Factor, b: _Factor) -> bool:
    """Two that a random search draws anew for each trial pair up too, but not in order."""
    count = int(a.codes.max()) + 1
    if count != b.codes.max() + 1 or len(np.unique(a.codes * count + b.codes)) != count:
        return False
    is_in_order = bool((a.codes == b.codes).all() or (a.codes + b.codes == count - 1).all())
    return is_in_order or count <= 3 or min(a.numbers, b.numbers) < count


def _means(values: Floats, codes: Ints) -> Floats:
    return np.bincount(codes, values) / np.bincount(codes)


def _noise(scores: Floats, groups: Ints) -> float | None:
    freedom = len(scores) - int(groups.max()) - 1
    within = scores - _means(scores, groups)[groups]
    return min(float(within @ within) / freedom, 1.0) if freedom else None


def _levels(factor: _Factor, codes: Ints, most: int) -> Floats:
    """A column for each value. A number with many gets a curve of `most` straight pieces. Their mean is taken out."""
    is_number = (codes < factor.numbers) & (factor.numbers > most + 1)
    columns = (codes[:, None] == np.unique(codes[~is_number])).astype(float)
    if is_number.any():
        knots = np.quantile(factor.places, np.linspace(0, 1, most + 1))
        at = factor.places.take(codes, mode="clip")
        columns = np.column_stack([columns, *(is_number * np.interp(at, knots, hat) for hat in np.eye(len(knots)))])
    centred: Floats = columns - columns.mean(axis=0)
    return centred


def _basis(columns: Floats) -> Floats:
    sizes, directions = np.linalg.eigh(columns.T @ columns)
    kept = sizes > 1e-7
    basis: Floats = columns @ (directions[:, kept] / np.sqrt(sizes[kept]))
    return basis


def _fitted(factors: Sequence[_Factor], scores: Floats) -> tuple[list[Effect], int]:
    """Also returns how many runs or means of repeats were fitted. `scores` have a variance of 1."""
    configurations = _coded(list(zip(*(one.codes.tolist() for one in factors), strict=True)))
    count = int(configurations.max()) + 1
    # In a full grid every run is evidence of its own. Elsewhere, repeats would make a chance pairing look certain.
    is_grid = count == math.prod(int(one.codes.max()) + 1 for one in factors)
    rows = np.arange(len(scores)) if is_grid else np.unique(configurations, return_index=True)[1]
    left = scores if is_grid else _means(scores, configurations)
    left = left - left.mean()
    most = min(max(round(math.sqrt(len(rows))) - 1, 2), _MOST_RANGES - 1)
    has_repeats = is_grid and len(rows) >= 2 * count
    levels = [_levels(one, one.codes[rows], max(most, (_MOST_RANGES - 1) * has_repeats)) for one in factors]
    explainable = 1.0 if is_grid else 1 - (_noise(scores, configurations) or 0) * (1 - count / len(scores))
    scale = explainable / max(float(left @ left), 1e-300)

    def tested(columns: Floats, residual: Floats, freedom: int) -> tuple[float, float, Floats] | None:
        """The p and the share of what the columns add, and their basis. Chance alone explains a little: not that."""
        basis = _basis(columns)
        used, explained = basis.shape[1], float(np.square(basis.T @ residual).sum())
        if not 0 < used < freedom:
            return None
        chance = max(float(residual @ residual) - explained, 1e-12) / (freedom - used)
        return f_tail(explained / used / chance, used, freedom - used), explained, basis

    waiting, residual, freedom = dict(enumerate(levels)), left, len(rows) - 1
    taken: dict[int, tuple[float, int]] = {}
    while True:
        tests = {place: test for place, own in waiting.items() if (test := tested(own, residual, freedom))}
        best = min(tests, key=lambda place: tests[place][0], default=None)
        # Taking out what is only chance would make the rest look calmer than it is, and so the next setting clearer.
        if best is None or not (is_grid or tests[best][0] * len(factors) < _LEVEL):
            break
        _, explained, basis = tests[best]
        taken[best] = explained, basis.shape[1]
        residual, freedom = residual - basis @ (basis.T @ residual), freedom - basis.shape[1]
        waiting = {place: own - basis @ (basis.T @ own) for place, own in waiting.items() if place != best}

    chance = max(float(residual @ residual), 1e-12) / freedom

    def effect(place: int) -> Effect:
        unknown = Effect(factors[place].names)
        if place in taken:
            explained, used = taken[place]
            p = f_tail(explained / used / chance, used, freedom)
        elif place in tests:
            p, explained, used = tests[place][0], tests[place][1], tests[place][2].shape[1]
        else:
            return unknown
        share = min(max(explained - used * chance, 0) * scale, 1.0)
        return replace(unknown, share=share, p=p, is_clear=p * len(factors) < _LEVEL)

    return [effect(place) for place in range(len(factors))], len(rows)
