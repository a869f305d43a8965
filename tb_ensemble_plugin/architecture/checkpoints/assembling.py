"""Makes an ensemble of one opened file, of a file and a logged graph, or of several files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

from tb_ensemble_plugin.architecture.checkpoints import merging
from tb_ensemble_plugin.architecture.checkpoints.contents import Contents, joined, rekeyed
from tb_ensemble_plugin.architecture.checkpoints.members import ensemble_of
from tb_ensemble_plugin.architecture.checkpoints.opening import Saved, is_certain
from tb_ensemble_plugin.architecture.counting import apart, as_lower_bound, counted, distinct_weights
from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Member, walk

_WEIGHTS_ALONE = (
    "Weights alone do not show {}, so no connections are drawn. To see them, log the graph as well, or call "
    "tb_ensemble_plugin.Writer's add_ensemble."
)
_FILES = "Each member is a file of its own, and nothing says how they are combined."


def alone(saved: Saved) -> Ensemble:
    if saved.contents is None:
        assert saved.described is not None
        return saved.described
    return (saved.described and _with_config(saved.described, saved.contents)) or _from_weights(saved.contents)


def _with_config(config: Ensemble, contents: Contents) -> Ensemble | None:
    """The older format repeats a shared layer in each model that uses it, so there the config may know better."""
    if not config.all_layers():
        return None
    repeats_shared = not contents.modules and any(layer.shared for layer in walk(config.all_layers()))
    return merging.with_config(config, contents) or (config if repeats_shared else None)


def _from_weights(contents: Contents) -> Ensemble:
    has_types = any(layer.type for layer in contents.modules.values())
    unknown = "output shapes or wiring" if has_types else "types of layers, activations, output shapes or wiring"
    ensemble = counted(replace(ensemble_of(contents), notes=(*contents.notes, _WEIGHTS_ALONE.format(unknown))))
    return as_lower_bound(ensemble) if contents.is_part else ensemble


def merged(logged: Ensemble, saved: Saved) -> Ensemble | None:
    """None if the checkpoint is of another model."""
    contents = saved.contents
    if logged.source == "pytorch":
        return merging.with_trace(logged, contents) if contents and not contents.is_keras else None
    own = alone(saved)
    is_keras = contents.is_keras if contents else own.source == "keras"
    if not is_keras or shapes_in(logged.all_layers()).keys() - shapes_in(own.all_layers()).keys():
        return None
    if is_certain(logged):
        return logged if own.params == logged.params or not saved.described else None
    if saved.described or contents is None:  # It was saved once the model was built, and a `.keras` file marks sharing.
        return own
    return _with_config(logged, contents) or own


def shapes_in(layers: Sequence[Layer]) -> Counter[Hashable]:
    """What two files of one model have in common."""
    trees = [layer.grown for layer in walk(layers) if layer.grown]
    return Counter([*(weight.shape for weight in distinct_weights(layers).values()), *trees])


def holds(whole: Ensemble, parts: Iterable[Ensemble]) -> bool:
    """Whether there is room in it for each of the parts."""
    needed = sum((shapes_in(part.all_layers()) for part in parts), Counter[Hashable]())
    return bool(needed) and not needed - shapes_in(whole.all_layers())


def from_members(logged: Ensemble, files: Sequence[Saved]) -> Ensemble | None:
    """The logged ensemble, if the files are its members."""
    if logged.source == "pytorch" and len(logged.members) == len(files):
        unused = [(saved.contents, shapes_in(alone(saved).all_layers())) for saved in files]
        parts = {}
        for member in logged.members:
            fitting = (place for place, (_, shapes) in enumerate(unused) if not shapes_in(member.layers) - shapes)
            if (place := next(fitting, None)) is not None and (contents := unused.pop(place)[0]):
                parts[tuple(member.name.split("."))] = rekeyed(contents, member.name)
        if not unused and (completed := merging.with_trace(logged, joined(parts))):
            return completed
    return logged if len(logged.members) > 1 and holds(logged, map(alone, files)) else None


def side_by_side(models: Mapping[str, Ensemble]) -> Ensemble:
    members = [Member(name, _layers_under(name, model)) for name, model in models.items()]
    ensemble = _together(members, [*models.values()], _FILES)
    pairs = zip(ensemble.members, models.values(), strict=True)
    return replace(ensemble, members=tuple(replace(member, at_least=model.at_least) for member, model in pairs))


def in_parts(models: Mapping[str, Ensemble]) -> Ensemble:
    """`generator.pt` and `discriminator.pt` are one model."""
    part = Layer("", None, inputs=(), wired=False, costs=())
    parts = (replace(part, name=name, layers=_layers_under(name, one)) for name, one in models.items())
    return _together([Member("model", tuple(parts))], [*models.values()])


def _layers_under(name: str, model: Ensemble) -> tuple[Layer, ...]:
    if len(model.members) == 1 and not model.layers:
        return apart(name, model.members[0].layers)
    members = (Layer(member.name, None, layers=member.layers, costs=()) for member in model.members)
    parts = (*model.layers[: model.trunk_end], *members, *model.layers[model.trunk_end :])
    return apart(name, (replace(part, inputs=(), wired=False) for part in parts))


def _together(members: Sequence[Member], models: Sequence[Ensemble], *notes: str) -> Ensemble:
    every_note = dict.fromkeys([*notes, *(note for model in models for note in model.notes)])
    ensemble = counted(Ensemble(".", models[0].source, tuple(members), notes=tuple(every_note), wired=False))
    return as_lower_bound(ensemble) if any(model.at_least for model in models) else ensemble
