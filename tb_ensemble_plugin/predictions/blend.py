"""The blend of an ensemble: fitted on all the examples to be applied, and fold by fold to be scored."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.predictions.fitting import Examples, Fit
from tb_ensemble_plugin.predictions.methods import Formula, Space, decided
from tb_ensemble_plugin.predictions.metrics import Metric
from tb_ensemble_plugin.predictions.noise import FEWEST_EXAMPLES, Gain, Measured, gain
from tb_ensemble_plugin.predictions.progress import Progress, each, silent
from tb_ensemble_plugin.predictions.results import Method
from tb_ensemble_plugin.predictions.scores import Predictions, measured
from tb_ensemble_plugin.predictions.truth import Floats

FOLDS = 5
MOST_FOLDS = 20
"""A column with more values than this names groups, which are dealt into folds."""
_NUMBERS_FITTED = 40_000_000
_NUMBERS_IN_FLOAT64 = 10_000_000
_WORK_OF_REFITTING = 30_000_000
_LARGEST_OUTPUT = 1e100
"""The square of a larger one, summed over the examples, may overflow."""


def blendable(predictions: Predictions, left_out: Sequence[str]) -> list[int]:
    """The members that a blend can be made of. None at all where the examples are too few."""
    if len(predictions.labels) < FEWEST_EXAMPLES or not _is_moderate(predictions.labels):
        return []
    usable = (one for one in predictions.sound if predictions.classifies or _is_moderate(predictions.values[one]))
    return [one for one in usable if predictions.names[one] not in left_out]


def is_cheap_to_refit(examples: Examples, members: int, times: int) -> bool:
    return (
        times * (examples.features.size // len(examples.features) * (members + 30) + 100_000)
        <= _WORK_OF_REFITTING * FOLDS
    )


class Blending:
    """`members` are those that take part. Beyond a size, the fits are of a random sample of the examples."""

    def __init__(
        self, predictions: Predictions, members: list[int], metric: Metric, method: Method, progress: Progress = silent
    ) -> None:
        self.predictions, self.members, self.metric, self.method = predictions, members, metric, method
        self._values, self._progress = [predictions.values[one] for one in members], progress
        truth, count = predictions.truth, len(predictions.labels)
        # At random, since examples are often sorted by class, but the same every time.
        shuffled = np.random.RandomState(2).permutation(count)
        self.fold_of = _folds(predictions.folds, shuffled)
        most = _NUMBERS_FITTED // (1 if truth.task != "regression" and method != "weights" else 2)
        self.rows = shuffled[: max(most // (len(members) * truth.width), FEWEST_EXAMPLES)]
        self._space = Space.of(method, metric, truth, self._values)
        is_large = len(self.rows) * len(members) * truth.width > _NUMBERS_IN_FLOAT64 and truth.task != "regression"
        shape = (len(members), 1 if self._space.is_binary else truth.width, len(self.rows))
        features = np.empty(shape, np.float32 if is_large else np.float64)
        for index, own in enumerate(self._values):
            features[index] = self._space.features(index, own.take(self.rows, axis=0)).T
        self.examples = Examples(method, metric, self._space, features, truth.take(self.rows))
        self._whole = Fit(self.examples)

    @property
    def formula(self) -> Formula:
        return self._whole.best

    @property
    def folds(self) -> int:
        return int(self.fold_of.max()) + 1

    def applied(self, values: Sequence[NDArray[Any]]) -> Floats:
        """To the outputs that the same members gave for any examples."""
        return self._combined(values, [self.formula], np.zeros(1, int))

    @cached_property
    def on_fit(self) -> Floats:
        return self.applied(self._values)

    @cached_property
    def out_of_fold(self) -> Floats:
        """Each example's output, under the blend that the other folds chose."""
        return self._combined(self._values, [fit.best for fit in self._by_fold], self.fold_of)

    @cached_property
    def answers(self) -> Floats:
        """The same, cut at each fold's threshold."""
        if self.formula.threshold is None:
            return self.out_of_fold
        return decided(self.out_of_fold, np.array([fit.best.threshold for fit in self._by_fold])[self.fold_of])

    def without_each(self) -> Iterator[tuple[Measured | None, Gain | None]]:
        """For each member: the cross-fitted score of the others' blend, and how much better the blend of all is."""
        everyone = list(range(len(self.members)))
        subsets = [everyone, *([other for other in everyone if other != one] for one in everyone)]
        is_exact = is_cheap_to_refit(self.examples, len(everyone), len(subsets) * self.folds)
        kind = np.float32 if self.examples.features.dtype == np.float32 else np.float64
        outputs = np.empty((len(subsets), self.predictions.truth.width, len(self.rows)), kind).swapaxes(1, 2)

        def predict(fold: int) -> None:
            fit, held = self._by_fold[fold], np.flatnonzero(self.fold_of[self.rows] == fold)
            if is_exact:
                seen = self._without(fold)
                formulas = [fit.best, *(fit.refitted(subset, seen) for subset in subsets[1:])]
            else:
                formulas = [fit.estimated(subset) for subset in subsets]
            # Leaving out any one of the members that have no weight gives the same blend.
            alike: dict[bytes, list[int]] = {}
            for index, formula in enumerate(formulas):
                alike.setdefault(formula.weights.tobytes(), []).append(index)
            distinct = self.examples.take(held).outputs([formulas[first] for first, *_ in alike.values()])
            for indices, own in zip(alike.values(), distinct, strict=True):
                outputs[np.array(indices)[:, None], held] = decided(own, formulas[indices[0]].threshold)

        each("Leaving out each member", predict, range(self.folds), self._progress)
        whole = measured(self.metric, outputs[0], self.examples.truth)
        for own in outputs[1:]:
            rest = measured(self.metric, own, self.examples.truth)
            yield rest, gain(self.metric, whole, rest)

    def _without(self, fold: int) -> Examples:
        others = np.flatnonzero(self.fold_of[self.rows] != fold)
        return self.examples.take(others)

    @cached_property
    def _by_fold(self) -> list[Fit]:
        # The loss is convex, so starting from the whole's weights saves rounds and tells a fold nothing.
        start = self._whole.start_for(range(len(self.members)))
        return each(
            "Fitting the blend", lambda fold: Fit(self._without(fold), start), range(self.folds), self._progress
        )

    def _combined(self, values: Sequence[NDArray[Any]], formulas: Sequence[Formula], which: NDArray[Any]) -> Floats:
        weights = np.array([one.weights for one in formulas])
        total = np.zeros((len(values[0]), self.examples.features.shape[1]))
        total += np.array([one.intercepts for one in formulas])[which]
        for index in np.flatnonzero(weights.any(axis=0)).tolist():
            total += self._space.features(index, values[index]) * weights[which, index, None]
        return self._space.outputs(total)


def _folds(given: NDArray[Any] | None, shuffled: NDArray[Any]) -> NDArray[Any]:
    if given is None:
        return np.asarray(shuffled.argsort() % FOLDS)
    count = int(given.max()) + 1
    return given if count <= MOST_FOLDS else np.random.RandomState(2).permutation(count)[given] % FOLDS


def _is_moderate(values: NDArray[Any]) -> bool:
    return float(np.abs(values).max()) < _LARGEST_OUTPUT
