"""The list of variables that `slim.model_analyzer.analyze_vars` prints, as pasted from a terminal."""

from __future__ import annotations

import math
import re
import unicodedata

from tb_ensemble_plugin.architecture import file_names
from tb_ensemble_plugin.architecture.context import Context, Found
from tb_ensemble_plugin.architecture.counting import counted
from tb_ensemble_plugin.architecture.limits import MAX_LAYERS, MAX_TEXT_BYTES, weight_shape
from tb_ensemble_plugin.architecture.model import Ensemble, Layer, Member, Weight
from tb_ensemble_plugin.logs.model import Folder
from tb_ensemble_plugin.logs.text import decoded
from tb_ensemble_plugin.logs.unreadable import Unreadable, at_most
from tb_ensemble_plugin.patterns import regex

WARNING = (
    "This printout lists only the variables that it was given. For AdaNet these may be the last iteration's "
    "candidates and not the ensemble; open the model_dir or the SavedModel to see the ensemble itself."
)
_UNKNOWN_FORMAT = (
    "is in no known format: it is not an event file, a TensorFlow graph or SavedModel, a checkpoint, "
    "or a printout of slim.model_analyzer"
)

_COLOUR = regex(r"\x1b\[[0-9;?]*[A-Za-z]")
# `\s` also crosses the line breaks of a terminal that wrapped between words.
_VARIABLE = regex(
    r"(?<![\w./-])(?P<name>[\w./-]{1,1000}):\d+\s*\((?P<dtype>[a-z]+\d*)(?:_ref)?\s*(?P<shape>[\dx]{0,400})\s*\)"
    r"\s*\[(?P<size>\d{1,20}),\s*bytes:\s*\d+\]"
)
_STATED_TOTAL = regex(r"Total\s+size\s+of\s+variables:\s*(\d{1,20})")
_SUBNETWORK = regex(
    r"(?:.*?/)?iteration_(?P<iteration>\d{1,4})/(?:subnetwork_t\d+_(?P<new>[^/]+)"
    r"|ensemble_(?:t\d+_)?(?P<old>.+?)/weighted_subnetwork_\d+/subnetwork)/(?P<rest>.+)"
)
_ADANET_OWN = regex(r"(?:.*?/)?iteration_\d+/")
_NOT_A_PARAMETER = regex(
    r"(^|/)(global_step|step|beta[12]_power(_\d+)?)$"
    r"|/(Adam|Adamax|Adagrad|Adadelta|Momentum|RMSProp|Ftrl|ExponentialMovingAverage)(_\d+)?$"
)
_KERNEL_TYPES = {2: "Dense", 3: "Conv1D", 4: "Conv2D", 5: "Conv3D"}
_TYPES_BY_WEIGHT = {
    "embeddings": "Embedding",
    "embedding_weights": "Embedding",
    "pointwise_kernel": "SeparableConv",
    "depthwise_kernel": "DepthwiseConv",
    "gamma": "Normalization",
    "beta": "Normalization",
}
_NEVER_A_PRINTOUT = (
    file_names.WEIGHTS,
    file_names.WEIGHTS_CONFIG,
    file_names.ADANET_ARCHITECTURE,
    regex(r".*\.(pb|pbtxt|meta|index|json|zip|joblib|pickle|sav|data-.*)"),
)


def find(folder: Folder, context: Context) -> Found | None:
    file = context.snapshot.named_file
    if file is None or folder.logs or any(pattern.fullmatch(file.name) for pattern in _NEVER_A_PRINTOUT):
        return None
    if any(problem.path == file.name for problem in context.problems):  # It is a checkpoint that cannot be read.
        return None
    ensemble = context.parse_file(file, parse, MAX_TEXT_BYTES)
    if ensemble is None:
        return None
    for note in ensemble.notes:
        context.report(file.name, note)
    return Found(ensemble)


def parse(data: bytes) -> Ensemble:
    text = unicodedata.normalize("NFKC", _COLOUR.sub("", decoded(data)))
    variables = _variables(text)
    if not variables:
        raise Unreadable(_UNKNOWN_FORMAT)
    scopes: dict[tuple[int | None, str], dict[str, dict[str, Weight]]] = {}
    for name, weight in variables.items():
        subnetwork = _SUBNETWORK.fullmatch(name)
        if _NOT_A_PARAMETER.search(name) or (not subnetwork and _ADANET_OWN.match(name)):
            continue
        owner = (int(subnetwork["iteration"]), subnetwork["new"] or subnetwork["old"]) if subnetwork else None
        path = subnetwork["rest"] if subnetwork else name
        scope = re.sub(r"/part_\d+$", "", path).rpartition("/")[0] or path
        scopes.setdefault(owner or (None, "model"), {}).setdefault(scope, {})[path.removeprefix(scope + "/")] = weight
    members = tuple(
        Member(name, tuple(_layer(*item) for item in layers.items()), iteration=iteration)
        for (iteration, name), layers in scopes.items()
    )
    return counted(Ensemble(".", "printout", members, notes=(WARNING, *_lost_lines(text, variables))))


def _variables(text: str) -> dict[str, Weight]:
    lines = text.split("\n")
    width = max(map(len, lines))
    unwrapped = "".join(line if len(line) == width else line + "\n" for line in lines)
    # A terminal that wraps in the middle of a word leaves lines of one length that do not end a variable.
    wrapped = width >= 40 and sum(len(line) == width and not line.rstrip().endswith("]") for line in lines) > 1
    variables = {}
    for found in _VARIABLE.finditer(unwrapped if wrapped and _VARIABLE.search(unwrapped) else text):
        shape = weight_shape(int(dim) for dim in found["shape"].split("x") if dim)
        if math.prod(shape) != int(found["size"]):
            raise Unreadable(f"gives {found['name']} the shape {found['shape']} but the size {found['size']}")
        variables[found["name"]] = Weight(found["name"], shape, found["dtype"])
        at_most(len(variables), MAX_LAYERS, "variables")
    return variables


def _lost_lines(text: str, variables: dict[str, Weight]) -> list[str]:
    listed = sum(math.prod(weight.shape) for weight in variables.values())
    stated = [int(total) for total in _STATED_TOTAL.findall(text)]
    if not stated:
        return ["The printout has no line `Total size of variables`, so it may be cut off."]
    if listed not in (*stated, sum(stated)):
        return [f"The printout's total is {stated[-1]:,} but its lines add up to {listed:,}; paste all of it."]
    return []


def _layer(scope: str, weights: dict[str, Weight]) -> Layer:
    kind = next((kind for name, kind in _TYPES_BY_WEIGHT.items() if name in weights), None)
    kernel = weights.get("kernel") or weights.get("weights") or weights.get("kernel/part_0")
    units = filters = None
    if kernel and not re.search("lstm|gru|rnn|transpose", scope, re.I) and "kernel/part_1" not in weights:
        kind = _KERNEL_TYPES.get(len(kernel.shape))
        if kind:
            units, filters = (kernel.shape[-1], None) if kind == "Dense" else (None, kernel.shape[-1])
    own = tuple(weights.values())
    return Layer(scope, kind, units, filters, weights=own, dtype=own[0].dtype)
