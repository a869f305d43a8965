"""A Keras model, from the TensorBoard callback's summary or from a .keras file."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tb_ensemble_plugin.architecture.context import Context, Found, refuse_stand_ins
from tb_ensemble_plugin.architecture.counting import counted
from tb_ensemble_plugin.architecture.keras.sharing import Sharing
from tb_ensemble_plugin.architecture.keras.tree import Tree, is_model, listed_layers
from tb_ensemble_plugin.architecture.keras.wiring import name_of
from tb_ensemble_plugin.architecture.limits import MAX_CONFIG_BYTES, MAX_DEPTH, Unreadable, at_most
from tb_ensemble_plugin.architecture.members import Split, branch_name, has_weights, split, subset
from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Member, walk
from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.logs.storage import File

PLUGIN = "graph_keras_model"
_SUBCLASSED = "The config of a keras.Model subclass lists no layers. Build a Functional model to see them."
_UNBUILT = "The model was logged before it knew its input's shape. Start the Sequential with a keras.Input."
_UNKNOWN = "The config does not determine the weights of: {}. model.summary() counts them."


def find(folder: Folder, context: Context) -> Found | None:
    for blob in reversed(folder.blobs):
        if blob.plugin == PLUGIN and (ensemble := context.parse_blob(blob, from_json)):
            return Found(replace(ensemble, run=folder.name))
    return None


def find_archive(folder: Folder, context: Context) -> Found | None:
    archives = [file for name, file in folder.files.items() if name.endswith(".keras")]
    if archives and _is_logged_beside(folder, context):
        return None
    for file in sorted(archives, key=lambda file: (file.modified, file.name), reverse=True):
        if ensemble := context.remember((_from_archive, file), file.name, partial(_from_archive, file)):
            which = f"This is {file.name}, the newest of the folder's .keras files. Name another to see it."
            return Found(replace(ensemble, run=folder.name, notes=(which,) * (len(archives) > 1) + ensemble.notes))
    return None


def from_json(data: bytes, marks_sharing: bool = False) -> Ensemble:
    at_most(len(data), MAX_CONFIG_BYTES, "bytes in a model's config")
    try:
        spec = json.loads(data, object_hook=without_tuples)
    except RecursionError:
        raise Unreadable(f"has more than {MAX_DEPTH} levels of nesting, which is the limit") from None
    except ValueError as error:
        raise Unreadable(f"holds a Keras config that is cut off or is not JSON ({error})") from None
    if not is_model(spec):
        return counted(Ensemble(".", "keras", (Member(name_of(spec)),), notes=(_SUBCLASSED,)))
    tree = Tree()
    uses, _ = tree.uses(spec)
    unbuilt = "output_layers" not in spec["config"] and uses and uses[0].output_shape is None
    if unbuilt and any(layer.weights is None for layer in walk(uses)):
        tree = Tree()
        uses = tree.uses_of_any_input(spec)
    sharing = Sharing(tree.identities, marks_sharing)
    layers = sharing.unify(uses)
    ensemble = split_into_members(layers) or Ensemble(
        ".", "keras", (Member(name_of(spec), listed_layers(spec, layers)),)
    )
    notes = (*_unknown(layers), *([_UNBUILT] if unbuilt else []), *sharing.notes())
    ensemble = counted(replace(ensemble, notes=notes))
    return replace(ensemble, at_least=True) if sharing.may_undercount and ensemble.params else ensemble


def _is_logged_beside(folder: Folder, context: Context) -> bool:
    """Whether the file is a checkpoint of a model that the callback logged, which would then be listed twice."""
    names = (f"{home}/train".removeprefix("./") for home in (folder.name, folder.name.rpartition("/")[0] or "."))
    runs = filter(None, map(context.snapshot.folders.get, names))
    return any(blob.plugin == PLUGIN for run in runs for blob in run.blobs)


def without_tuples(value: dict[str, Any]) -> Any:
    if value.get("class_name") in ("__tuple__", "TensorShape"):
        items = value.get("items", value.get("config"))
        return items.get("value") if isinstance(items, dict) else items
    return value


def split_into_members(layers: Sequence[Layer]) -> Ensemble | None:
    def are_models(found: Split) -> bool:
        kind = layers[found.joint[-1]].type
        alike = (layers[place].inputs or () for place in (*found.trunk, *found.head) if layers[place].type == kind)
        repeated = any(len(_nested_models(layers, inputs)) > 1 for inputs in alike)
        return not repeated and all(_nested_models(layers, branch) for branch in found.branches)

    found = split(layers, are_models)
    if found is None:
        return _split_inside(layers)
    members, adapters = [], set()
    for branch in found.branches:
        weighted = [place for place in branch if has_weights(layers[place])]
        models = _nested_models(layers, branch)
        # A custom layer between a model and the merge is how Keras users write a learned mixture weight.
        if models == weighted[:1] and all(layers[place].weights is None for place in weighted[1:]):
            model = layers[weighted[0]]
            members.append(Member(model.name, model.layers))
            adapters.update(set(branch) - set(models))
        else:
            own = subset(layers, branch)
            names = [layers[place].name for place in models]
            is_its_own = len(names) == 1 and sum(layer.name == names[0] for layer in layers) == 1
            members.append(Member(names[0] if is_its_own else branch_name(own), own))
    entries = {place for place in adapters if layers[place].type == "InputLayer"}
    trunk = subset(layers, sorted(entries.union(found.trunk)))
    joint = subset(layers, sorted((adapters - entries).union(found.joint)))
    own = trunk + joint + subset(layers, found.head)
    combiner = layers[found.joint[-1]].type
    end = len(trunk)
    return Ensemble(
        ".", "keras", tuple(members), combiner=combiner, layers=own, trunk_end=end, head_start=end + len(joint)
    )


def _nested_models(layers: Sequence[Layer], places: Sequence[int]) -> list[int]:
    return [place for place in places if place >= 0 and layers[place].layers and has_weights(layers[place])]


def _split_inside(layers: Sequence[Layer]) -> Ensemble | None:
    """An ensemble that is itself nested, as in Sequential([preprocessing, ensemble])."""
    if any(len(layer.inputs or ()) > 1 for layer in layers):
        return None
    for place in reversed(range(len(layers))):
        if inner := layers[place].layers and split_into_members(layers[place].layers):
            around = [*layers[:place], *layers[place + 1 :]]
            # A backbone that ends in parallel branches is still one network under the layers that follow it.
            if any(map(has_weights, around[place:])) and any(map(has_weights, inner.layers[: inner.trunk_end])):
                return None
            chained = [replace(layer, inputs=None) for layer in (*around[:place], *inner.layers, *around[place:])]
            end, start = inner.trunk_end + place, inner.head_start + place
            return replace(inner, layers=tuple(chained), trunk_end=end, head_start=start)
    return None


def _unknown(layers: Sequence[Layer]) -> Iterator[str]:
    if kinds := dict.fromkeys(layer.type or layer.name for layer in walk(layers) if layer.weights is None):
        yield _UNKNOWN.format(", ".join([*kinds][:10]))


class _Ranges(io.RawIOBase):
    """Lets zipfile fetch just the config of an archive that may be remote and large."""

    def __init__(self, file: File) -> None:
        self._file, self._position = file, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = max(offset + (0, self._position, self._file.size)[whence], 0)
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        at_most(min(size, self._file.size), MAX_CONFIG_BYTES, "bytes in its list of contents")
        data = self._file.read(self._position, None if size < 0 else size)
        self._position += len(data)
        return data


def _from_archive(file: File) -> Ensemble:
    beginning = file.read(0, 64)
    refuse_stand_ins(beginning)
    if beginning.startswith(b"\x89HDF"):
        raise Unreadable("is an HDF5 file, not a .keras archive; save the model again with Keras 3")
    try:
        with zipfile.ZipFile(_Ranges(file)) as archive:
            entry = archive.getinfo("config.json")
            at_most(entry.file_size, MAX_CONFIG_BYTES, "bytes in a model's config")
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Others cannot be read in part.
                raise Unreadable("is compressed in a way that Keras does not use")
            with archive.open(entry) as config:
                data = config.read(MAX_CONFIG_BYTES)
    except KeyError:
        raise Unreadable("is a zip archive without a config.json, so it is not a Keras model") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Unreadable(f"is cut off, or is not a .keras archive ({error})") from None
    return from_json(data, marks_sharing=True)
