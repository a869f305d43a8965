"""Finds the folders in which a training was resumed, and joins each to the one that it continues."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from tb_ensemble_plugin.logs.model import Folder, Points
from tb_ensemble_plugin.logs.plain import lazy
from tb_ensemble_plugin.names.hparams import Setting, may_resume
from tb_ensemble_plugin.names.runs import REPEAT, without_times_and_counters
from tb_ensemble_plugin.names.tags import parse_tag
from tb_ensemble_plugin.reading.trace import middle
from tb_ensemble_plugin.reasons import Reason, Rule
from tb_ensemble_plugin.runs.finals import holds_only_results
from tb_ensemble_plugin.runs.hparams import hparams_in
from tb_ensemble_plugin.runs.producer import Producer, Role, SettingsFile
from tb_ensemble_plugin.settings import Settings, matches

JOINED_BY_SETTING = Reason("joined_by_setting", "Your setting joins these folders.")
RESUMED_ELSEWHERE = Rule(
    "resumed_in_a_new_folder",
    "The later folder has the same tags and settings, and its steps go on from the earlier one's.",
    """@version_0  loss 0-9  val_loss 9
       loss 10-19  val_loss 19
       || @version_1  loss 20-29  val_loss 29""",
)

_SAMPLE = 64

Groups = Mapping[str, tuple[Role, ...]]
ProducerOf = Callable[[str], Producer]
FilesOf = Callable[[Sequence[Folder]], Sequence[SettingsFile]]


class _Run:
    """As much of an experiment as can be seen without working out its curves."""

    def __init__(self, name: str, roles: tuple[Role, ...], producer_of: ProducerOf, files_of: FilesOf) -> None:
        self.name, self.roles, self._producer_of, self._files_of = name, roles, producer_of, files_of

    @lazy
    def points(self) -> dict[tuple[str, str], list[Points]]:
        found = defaultdict(list)
        for role in self.roles:
            for log in (log for log in role.folder.logs if not holds_only_results(log)):
                for tag, points in log.scalars.items():
                    found[role.place, tag].append(points)
        return found

    @lazy
    def curves(self) -> frozenset[tuple[str, str]]:
        """A run that was killed lacks the tags that are logged once, at the end."""
        return frozenset(key for key, files in self.points.items() if sum(len(file.steps) for file in files) > 1)

    @lazy
    def span(self) -> tuple[float, float]:
        files = [file for key in self.curves for file in self.points[key]]
        return min(file.wall_times[0] for file in files), max(file.wall_times[-1] for file in files)

    @lazy
    def has_dates(self) -> bool:
        return all(log.has_dates for role in self.roles for log in role.folder.logs if log.scalars)

    @lazy
    def hparams(self) -> dict[str, Setting]:
        folders = [role.folder for role in self.roles]
        return hparams_in(folders, self._producer_of(self.name), self._files_of(folders))[0]

    @lazy
    def stem(self) -> str:
        return without_times_and_counters(self.name)

    def first_step(self, key: tuple[str, str]) -> int:
        return min(int(file.steps[0]) for file in self.points[key])

    @lazy
    def late_start(self) -> tuple[str, str] | None:
        """Its most frequent tag, if that does not begin where a new training's would."""
        key = max(self.points, key=lambda key: sum(len(file.steps) for file in self.points[key]), default=None)
        if key is None or key not in self.curves:
            return key if key and self.first_step(key) > 1 else None
        # An evaluation at step 0, and then every so many, is of an untrained model.
        is_fresh = any(
            self.first_step(own) == 0 and _stride(self.points[own]) > _stride(self.points[key]) for own in self.curves
        )
        return key if self.first_step(key) > max(1.5 * _stride(self.points[key]), 1) and not is_fresh else None


def _stride(files: list[Points]) -> int:
    steps = max(files, key=lambda file: len(file.steps)).steps[:_SAMPLE]
    return max(middle(steps[1:] - steps[:-1]), 1) if len(steps) > 1 else 1


def _may_begin_late(roles: tuple[Role, ...]) -> bool:
    """Rules out nearly every run of a sweep at a glance."""
    logs = [log for role in roles for log in role.folder.logs]
    longest = max([points.steps for log in logs for points in log.scalars.values()], key=len, default=None)
    return longest is not None and longest[0] > 1


def with_resumes_joined(
    groups: Groups, never: Collection[str], settings: Settings, producer_of: ProducerOf, files_of: FilesOf
) -> tuple[Groups, dict[str, tuple[tuple[str, ...], Reason]]]:
    """Also returns, for each experiment that was joined, the names of its parts and why. It keeps the first's name."""
    runs = {name: _Run(name, roles, producer_of, files_of) for name, roles in groups.items()}
    chains: list[tuple[list[_Run], Reason]] = []
    for globs in settings.join:
        named = [runs.pop(name) for name in list(runs) if any(matches(g, name) for g in globs) and runs[name].curves]
        if all(run.has_dates for run in named):
            named.sort(key=lambda run: run.span)
        else:
            named.sort(key=lambda run: (min(map(run.first_step, run.curves)), _numbers_in(run.name)))
        chains.append((named, JOINED_BY_SETTING))
    free = [
        run for run in runs.values() if run.name not in never and not any(matches(g, run.name) for g in settings.apart)
    ]
    successors = _successors(free)
    for run in successors.keys() - successors.values():
        chain = [run]
        while chain[-1] in successors:
            chain.append(successors[chain[-1]])
        chains.append((chain, RESUMED_ELSEWHERE))
    joined, parts = dict(groups), {}
    for chain, reason in (entry for entry in chains if len(entry[0]) > 1):
        name = chain[0].name
        joined[name] = tuple([replace(role, experiment=name) for run in chain for role in joined.pop(run.name)])
        parts[name] = tuple(run.name for run in chain), reason
    return joined, parts


def _successors(runs: list[_Run]) -> dict[_Run, _Run]:
    late = [run for run in runs if _may_begin_late(run.roles) and run.late_start]
    claims: defaultdict[_Run, list[_Run]] = defaultdict(list)
    by_start: dict[tuple[str, str], defaultdict[int, list[_Run]]] = {}
    for run in late:
        key = run.late_start
        assert key is not None
        if key not in by_start:
            by_start[key] = defaultdict(list)
            for other in (other for other in runs if key in other.curves):
                by_start[key][other.first_step(key)].append(other)
        step = run.first_step(key)
        earlier = (other for start, others in by_start[key].items() if start < step for other in others)
        fits = {other: fit for other in earlier if (fit := _fit(other, run, key))}
        best = [other for other, fit in fits.items() if fit == max(fits.values())] if fits else []
        if len(best) == 1:
            claims[best[0]].append(run)
    # Two runs that go on from one are branches.
    return {earlier: later[0] for earlier, later in claims.items() if len(later) == 1}


def _fit(earlier: _Run, later: _Run, key: tuple[str, str]) -> tuple[bool, bool, int] | None:
    """How well the later run would continue the earlier one, if it can at all. Higher is better."""
    step, files = later.first_step(key), earlier.points[key]
    last, stride = max(int(file.steps[-1]) for file in files), _stride(files)
    is_seamless, is_named_alike = last <= step <= last + 2 * stride, earlier.stem == later.stem
    # A killed job may have lost its last points, or have got beyond its last checkpoint. Either way, points are at
    # stake, so the names must agree too.
    is_near = abs(step - last) <= (last - earlier.first_step(key)) / 2 or step <= last
    if not (is_seamless or (is_named_alike and is_near)):
        return None
    began = min(file.wall_times[0] for file in later.points[key])
    seeds = [[found.group() for found in REPEAT.finditer(run.name)] for run in (earlier, later)]
    if earlier.has_dates and later.has_dates:
        is_in_order = earlier.span[1] <= began
    else:  # Only a counter in their names can tell, as in version_9 and version_10.
        is_in_order = is_named_alike and _numbers_in(earlier.name) < _numbers_in(later.name)
    if not is_in_order or seeds[0] != seeds[1] or not _have_the_same_tags(earlier, later):
        return None
    if not may_resume({earlier.name: earlier.hparams, later.name: later.hparams}):
        return None
    return is_named_alike, is_seamless, earlier.first_step(key)


def _numbers_in(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d{1,18}", name)]


def _have_the_same_tags(earlier: _Run, later: _Run) -> bool:
    """A short part may not have got as far as an evaluation."""
    lacking = (earlier.curves - later.points.keys()) | (later.curves - earlier.points.keys())
    evaluated = [
        any(parse_tag(f"{place}/{tag}").split in ("validation", "test") for place, tag in run.points)
        for run in (earlier, later)
    ]
    return not lacking or (not all(evaluated) and all(parse_tag("/".join(key)).split != "train" for key in lacking))
