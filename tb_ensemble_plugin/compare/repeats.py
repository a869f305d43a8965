"""Which trainings are repeats of each other, and what their group is called.

Repeats have the same settings, and one of these says that they are the same training again:

    a loop      They were trained in one loop, or are folds in one run's tags.
    the names   mlp_0612-1030_seed0, mlp_0612-1145_seed1: alike but for a seed or fold, times and counters.
    the logs    version_0, version_1: nothing logged about their models differs.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from tb_ensemble_plugin.compare.hparams import label_of, setting_text
from tb_ensemble_plugin.curves.experiment import Experiment
from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.names.hparams import Hparams, role_of, settings_of
from tb_ensemble_plugin.names.runs import REPEAT, fold_in, without_times, without_times_and_counters

_LONG_NAME = 40
_Item = TypeVar("_Item")

ModelOf = Callable[[str], Hashable | None]
"""For an experiment's name, something that is equal for equal models. None if the model is not known."""


def group_name(experiment: str) -> str:
    return REPEAT.sub(r"\1*", experiment)


def fold_of(experiment: Experiment) -> str | None:
    logged = [setting_text(value) for name, value in experiment.hparams.items() if role_of(name) == "fold"]
    return fold_in(experiment.name) or ",".join(logged) or None


class Candidate:
    """What an experiment is compared by."""

    def __init__(self, experiment: Experiment, aside: Collection[str]) -> None:
        self.experiment, self.name = experiment, experiment.name
        self.pattern = group_name(experiment.family or experiment.name)
        self.is_marked = self.pattern != experiment.name
        self.stem = without_times_and_counters(self.pattern)
        self.settings = settings_of(experiment.hparams, aside)
        self.key = frozenset(self.settings.items())

    @lazy
    def seeds(self) -> tuple[object, ...]:
        """What tells it from its repeats."""
        logged = [item for item in self.experiment.hparams.items() if role_of(item[0]) in ("seed", "fold")]
        named = [found.group() for found in REPEAT.finditer(self.name)]
        return (*logged, *named, *([self.name.partition("#")[2]] if self.experiment.family else ()))


def groups_of(runs: Sequence[Candidate], model_of: ModelOf) -> dict[str, str]:
    """For each experiment, the name that it shares with its repeats, or else its own."""
    launched = _by_launch(runs)
    taken = {run.name for group in launched for run in group}
    marked = _parted([run for run in runs if run.is_marked and run.name not in taken], lambda run: run.stem)
    by_names = launched + [group for alike in marked for same in _by_settings(alike) for group in _by_name(same)]
    grouped = {run.name for group in by_names if len(group) > 1 for run in group}
    # The parts of a search share its settings.
    rest = [run for run in runs if run.name not in grouped and run.settings and run.experiment.parent is None]
    groups = [group for group in (*by_names, *_by_logs(rest, model_of)) if len(group) > 1]
    return {run.name: run.name for run in runs} | _named(groups, runs)


def _by_launch(runs: Sequence[Candidate]) -> list[list[Candidate]]:
    """A loop over folders that was run again, perhaps with more folds, leaves `fold_0#2` and `fold_3#1` as repeats."""
    again = [run for run in runs if run.experiment.launch and run.is_marked and not run.experiment.family]
    loops = _parted(again, lambda run: (run.experiment.launch, run.pattern.partition("#")[0], run.key))
    return [loop for loop in loops if len(loop) > 1 and len({run.pattern for run in loop}) > 1]


def _parted(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    parts: dict[Hashable, list[_Item]] = {}
    for item in items:
        parts.setdefault(key(item), []).append(item)
    return list(parts.values())


def _parted_where_known(runs: list[Candidate], key: Callable[[Candidate], Hashable]) -> list[list[Candidate]]:
    """A run that crashed before it logged the key stays with the others, if those agree."""
    return [runs] if len(set(filter(None, map(key, runs)))) <= 1 else _parted(runs, key)


def _by_settings(runs: list[Candidate]) -> list[list[Candidate]]:
    whole = [
        part for own in _parted(runs, lambda run: run.pattern) for part in _parted_where_known(own, lambda r: r.key)
    ]
    fullest = [max((run.key for run in part), key=len) for part in whole]
    keys = {run.name: key for part, key in zip(whole, fullest, strict=True) for run in part}
    return _parted_where_known(runs, lambda run: keys[run.name])


def _differ_by_seeds(runs: Sequence[Candidate]) -> bool:
    return all(run.seeds for run in runs) and len({run.seeds for run in runs}) == len(runs)


def _by_name(runs: list[Candidate]) -> list[list[Candidate]]:
    """Counters and times count where a seed comes twice without them, as in exp1/seed0 and exp2/seed0."""
    exact = _parted(runs, lambda run: run.pattern)
    if all(len(part) > 1 for part in exact):
        return exact
    if _differ_by_seeds(runs):
        return [runs]
    untimed = _parted(runs, lambda run: without_times(run.pattern))
    return [
        group
        for part in untimed
        for group in ([part] if _differ_by_seeds(part) else _parted(part, lambda run: run.pattern))
    ]


def _schedule_of(run: Candidate) -> Hashable:
    """With no seed to go by, a run that is longer or logs other metrics is most likely of changed code."""
    experiment = run.experiment
    return experiment.splits_with_curves, max((one.span for one in experiment.series), default=0)


def _by_logs(runs: list[Candidate], model_of: ModelOf) -> Iterator[list[Candidate]]:
    """Equal settings may be chance: `cnn` and `mlp` can both log just `lr`. So names or models must agree too."""
    stems = Counter(run.stem for run in runs)
    is_sweep = len({run.key for run in runs}) > 1
    for same in (part for part in _parted(runs, lambda run: run.key) if len(part) > 1):
        for alike in _parted_where_known(same, lambda run: model_of(run.name)):
            has_model = all(model_of(run.name) for run in alike)
            # A name that several runs share was chosen to say what they are. One that each has alone may say nothing.
            named = [part for part in _parted(alike, lambda run: run.stem) if stems[part[0].stem] > 1]
            for part in named:
                if _differ_by_seeds(part):
                    yield part
                elif is_sweep or has_model:
                    yield from _parted(part, _schedule_of)
            alone = [run for run in alike if stems[run.stem] == 1]
            if (is_sweep or has_model) and _differ_by_seeds(alone):
                yield alone
            else:
                yield from filter(_differ_by_seeds, _parted(alone, lambda run: re.sub(r"\d+", "", run.stem)))


def _named(groups: Sequence[Sequence[Candidate]], runs: Sequence[Candidate]) -> dict[str, str]:
    """By its runs' names where those say what it is, and otherwise by the settings that set it apart."""
    patterns = [_common_pattern(group) for group in groups]
    uses = Counter(patterns)
    rivals = {part[0].stem: part for part in _parted(runs, lambda run: run.stem)}
    telling: dict[str | None, list[str]] = {}
    labels = []
    for group, pattern in zip(groups, patterns, strict=True):
        # Its rivals are the runs that are named alike, or else all.
        stem = group[0].stem if len({run.stem for run in group}) == 1 and len(pattern) <= _LONG_NAME else None
        if stem not in telling:
            telling[stem] = _telling([run.settings for run in (rivals[stem] if stem else runs) if run.settings])
        hparams = max((run.experiment.hparams for run in group), key=len)
        is_named_well = uses[pattern] == 1 and stem and (not telling[stem] or _says_something(pattern))
        own = [name for name in telling[stem] if name in hparams] or telling[stem]
        label = "" if is_named_well else label_of(hparams, own)
        labels.append(label if 0 < len(label) <= 2 * _LONG_NAME else pattern)
    repeated, taken = Counter(labels), {run.name for run in runs}
    pairs = Counter(zip(patterns, labels, strict=True))
    names: dict[str, str] = {}
    for group, pattern, label in zip(groups, patterns, labels, strict=True):
        wanted = name = label
        if repeated[label] > 1 and label != pattern:
            is_telling = uses[pattern] > 1 and pairs[pattern, label] == 1
            wanted = name = f"{pattern} ({label})" if is_telling else pattern
        number = 1
        while name in taken:
            name = f"{wanted} ({(number := number + 1)})"
        taken.add(name)
        names |= {run.name: name for run in group}
    return names


def _says_something(pattern: str) -> bool:
    """`lr0.1/seed*` is one that no other run's name comes down to; `03/execution*` only counts."""
    return without_times_and_counters(pattern) == pattern and bool(REPEAT.search(pattern.replace("*", "0")))


def _common_pattern(group: Sequence[Candidate]) -> str:
    forms: tuple[Callable[[Candidate], str], ...] = (
        lambda run: run.pattern,
        lambda run: without_times(run.pattern),
        lambda run: run.pattern.partition("#")[0],
        lambda run: run.stem,
        lambda run: re.sub(r"\d+", "*", run.stem),
    )
    shared = (names.pop() for form in forms if len(names := set(map(form, group))) == 1)
    return next(shared, f"{group[0].name} and its repeats")


def _telling(tables: Sequence[Hparams]) -> list[str]:
    """Few names that tell all the different settings apart. Of two that part as many, the shorter to write is taken."""
    distinct = list({frozenset(table.items()): table for table in tables}.values())
    logged = dict.fromkeys(name for table in distinct for name in table) if len(distinct) > 1 else {}
    columns = {name: [table.get(name, ...) for table in distinct] for name in logged}
    lengths = {
        name: len(name) + sum(len(str(value)) for value in values) / len(values)
        for name, column in columns.items()
        if len(values := set(column)) > 1
    }
    names: list[str] = []
    marks: list[object] = [None] * len(distinct)
    while len(set(marks)) < len(distinct):
        names.append(min(lengths, key=lambda name: (-len(set(zip(marks, columns[name], strict=True))), lengths[name])))
        marks = list(zip(marks, columns[names[-1]], strict=True))
    return [name for name in logged if name in names]


def groups_by(experiments: Iterable[Experiment], names: Sequence[str]) -> dict[str, str]:
    """By the user's choice of hyperparameters. A run that logged none of them stays alone."""
    return {
        one.name: label_of(one.hparams, names) if any(name in one.hparams for name in names) else one.name
        for one in experiments
    }
