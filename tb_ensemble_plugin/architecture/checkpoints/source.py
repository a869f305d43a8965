"""A run's model from its saved files, alone or together with the graph that the run logged.

Every file is accounted for: it is shown, or is an earlier save of what is shown, or is listed as another model.
"""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from tb_ensemble_plugin.architecture.checkpoints import assembling, grouping, names
from tb_ensemble_plugin.architecture.checkpoints.assembling import alone, holds, merged, shapes_in
from tb_ensemble_plugin.architecture.checkpoints.contents import listed, natural
from tb_ensemble_plugin.architecture.checkpoints.opening import Saved, first_with_a_model, is_certain, surroundings
from tb_ensemble_plugin.architecture.checkpoints.runs import Checkpoint, checkpoints_by_run
from tb_ensemble_plugin.architecture.context import Context, Found
from tb_ensemble_plugin.architecture.model import Ensemble
from tb_ensemble_plugin.logs.model import Folder

_MODELS_OPENED = 12
_MISSES_IN_A_RUN = 12
_SIZES_COMPARED = 6
_FOLDERS_OF_DATA_TRIED = 20
_FILES_NAMED = 8
_OTHER_FILES = "The run also has {}; give one as the path to see it."
_OTHER_MODEL = "{} holds other weights than the logged graph, so it was left out. Give it as the path to see it."
_ALIKE = (
    "This is {}. The files {} have the same shapes, so they are taken for saves of one model. If they are members, "
    "call them member_0, member_1 and so on."
)


def find(folder: Folder, context: Context) -> Found | None:
    ensemble = _model(folder, None, context)
    return Found(ensemble, is_saved=True) if ensemble else None


def completed(found: Found, folder: Folder, context: Context) -> Found:
    """What another source found, with what only the run's checkpoints can tell."""
    logged = found.ensemble
    if found.is_saved:
        return found
    if found.is_complete:
        others = _beside_a_whole_description(folder, context)
        return replace(found, ensemble=replace(logged, other_files=others)) if others else found
    model = _model(folder, logged, context) or logged
    return replace(found, ensemble=replace(model, compiled=logged.compiled) if logged.compiled else model)


def _beside_a_whole_description(folder: Folder, context: Context) -> tuple[str, ...]:
    """These need not be opened, except for pickles, which often hold no model. An index belongs to the graph."""
    checkpoints = checkpoints_by_run(context.snapshot, context.cache).get(folder.name, ())
    own = [one for one in checkpoints if one.files[0] is not context.snapshot.named_file]
    return tuple(
        name
        for saves in grouping.saves_of_each_model(own)[:_MODELS_OPENED]
        if not (name := saves[-1].files[0].name).endswith(".index")
        and (names.kind_of(name) != "pickle" or first_with_a_model(saves, context))
    )


def in_file(name: str, run: str, context: Context) -> Ensemble | None:
    """The model in one of a run's `other_files`."""
    own = [one for one in checkpoints_by_run(context.snapshot, context.cache)[run] if one.files[0].name == name]
    saved = first_with_a_model(own, context)
    return replace(alone(saved), run=name) if saved else None


def _model(folder: Folder, logged: Ensemble | None, context: Context) -> Ensemble | None:
    checkpoints = checkpoints_by_run(context.snapshot, context.cache).get(folder.name, ())
    if not checkpoints or (logged and is_certain(logged) and _are_saves_of_a_keras_model(checkpoints)):
        return None
    parent = posixpath.dirname(folder.name)
    if context.misses[parent] >= _FOLDERS_OF_DATA_TRIED and not folder.logs:  # A data set with a folder for each class.
        return None
    # Building a large model again for every snapshot of a live run would be slow.
    key = ("saved model", tuple(checkpoints), logged, surroundings(checkpoints, context))
    graph = logged if logged and logged.all_layers() else None
    ensemble = context.reuse(key, lambda: _Choice(graph, context).among(checkpoints))
    context.misses[parent] += ensemble is None and not names.speaks_of_a_model(checkpoints[-1].path)
    return ensemble and replace(ensemble, run=folder.name)


def _are_saves_of_a_keras_model(checkpoints: Sequence[Checkpoint]) -> bool:
    is_one_model = len(grouping.saves_of_each_model(checkpoints)) == 1 and not any(one.member for one in checkpoints)
    return (
        is_one_model and names.kind_of(checkpoints[0].files[0].name) == "keras" and not grouping.numbered(checkpoints)
    )


class _Choice:
    def __init__(self, logged: Ensemble | None, context: Context) -> None:
        self._logged, self._context = logged, context
        self._others: list[Checkpoint] = []

    def among(self, checkpoints: Sequence[Checkpoint]) -> Ensemble | None:
        groups = grouping.labelled_members(checkpoints)
        numbered = {} if groups else grouping.numbered(checkpoints)
        if numbered and self._are_members(numbered):
            groups, numbered = numbered, {}
        ensemble = self._of_members(groups, checkpoints)
        if ensemble is None:
            self._others = []
            opened = self._opened(checkpoints)
            if not opened:
                return None
            ensemble, shown = self._one_model(opened)
            alike = [own[-1].path for own in numbered.values() if shown.checkpoint not in own]
            if 0 < len(alike) < len(numbered):
                ensemble = _noting(ensemble, _ALIKE.format(shown.checkpoint.path, listed(alike)))
            elif self._others and not self._logged:
                return self._listing(ensemble, f"This is {shown.checkpoint.path}. ")
        return self._listing(ensemble, "")

    def _listing(self, ensemble: Ensemble, opening: str) -> Ensemble:
        files = sorted({one.files[0].name for one in self._others}, key=natural)
        unnamed = [name for name in files if not any(name in note for note in ensemble.notes)]
        ensemble = replace(ensemble, other_files=tuple(files))
        return _noting(ensemble, opening + _OTHER_FILES.format(listed(unnamed, _FILES_NAMED))) if unnamed else ensemble

    def _opened(self, checkpoints: Sequence[Checkpoint]) -> list[Saved]:
        """The newest save of each model. Those beyond the first few are listed by their names alone."""
        opened: list[Saved] = []
        misses = 0
        for saves in grouping.saves_of_each_model(checkpoints):
            is_export = saves[-1].path.endswith(".onnx") and bool(opened)  # It would have to be read whole.
            if is_export or len(opened) == _MODELS_OPENED:
                self._others.append(saves[-1])
            elif saved := first_with_a_model(saves, self._context):
                opened.append(saved)
            elif (misses := misses + 1) == _MISSES_IN_A_RUN:
                break
        return opened

    def _are_members(self, numbered: grouping.Groups) -> bool:
        """Epochs do not change a model's shapes. Files of one size are seldom worth opening to find that out."""
        groups = list(numbered.values())
        sizes = list({own[-1].files[0].size: own for own in groups}.values())[:_SIZES_COMPARED]
        opened = (first_with_a_model(own, self._context) for own in (groups[0], groups[-1], *sizes))
        models = [alone(saved) for saved in opened if saved]
        if any(shapes_in(model.all_layers()) != shapes_in(models[0].all_layers()) for model in models):
            return True
        logged = self._logged
        return bool(models and logged and len(logged.members) > 1 and holds(logged, models[:1] * len(groups)))

    def _of_members(self, groups: grouping.Groups, checkpoints: Sequence[Checkpoint]) -> Ensemble | None:
        members = {name: self._one_model(opened, True) for name, own in groups.items() if (opened := self._opened(own))}
        if len(members) < 2:
            return None
        grouped = {one for own in groups.values() for one in own}
        rest = self._opened([one for one in checkpoints if one not in grouped])
        models = {name: model for name, (model, _) in members.items()}
        # The file of a stack holds its members again, and their head too.
        if whole := next((saved for saved in rest if holds(alone(saved), models.values())), None):
            self._others += [saved.checkpoint for saved in rest if saved is not whole]
            return (self._logged and merged(self._logged, whole)) or alone(whole)
        self._others += [saved.checkpoint for saved in rest]
        logged = self._logged and assembling.from_members(self._logged, [saved for _, saved in members.values()])
        return logged or assembling.side_by_side(models)

    def _one_model(self, opened: Sequence[Saved], is_member: bool = False) -> tuple[Ensemble, Saved]:
        """With the file that it is from."""
        ensemble, used = self._with_the_graph(opened, is_member) or self._without_a_graph(opened)
        self._others += [saved.checkpoint for saved in opened if not any(saved is one for one in used)]
        return ensemble, (used or opened)[0]

    def _with_the_graph(self, opened: Sequence[Saved], is_member: bool) -> tuple[Ensemble, Sequence[Saved]] | None:
        if (logged := self._logged) is None:
            return None
        for saved in opened:
            if ensemble := merged(logged, saved):
                return ensemble, [saved]
        if is_member:  # The graph is of another member, or of them all.
            return None
        if len(opened) > 1 and (ensemble := assembling.from_members(logged, opened)):
            return ensemble, opened
        return replace(logged, notes=(*logged.notes, _OTHER_MODEL.format(opened[0].checkpoint.files[0].name))), []

    @staticmethod
    def _without_a_graph(opened: Sequence[Saved]) -> tuple[Ensemble, Sequence[Saved]]:
        families = {grouping.family_of(saved.checkpoint): saved for saved in reversed(opened)}
        parts = {name: families[name] for name in sorted(families) if grouping.is_part(name)}
        is_one_model = len({names.PART.sub("", name).strip() for name in parts}) == 1
        if grouping.family_of(opened[0].checkpoint) in parts and len(parts) > 1 and is_one_model:
            return assembling.in_parts({name: alone(saved) for name, saved in parts.items()}), [*parts.values()]
        first, *others = map(alone, opened)
        for saved, other in zip(opened[1:], others, strict=True):
            if len(other.members) > len(first.members) and holds(other, [first]):
                return other, [saved]
        return first, opened[:1]


def _noting(ensemble: Ensemble, note: str) -> Ensemble:
    return replace(ensemble, notes=(note, *ensemble.notes))
