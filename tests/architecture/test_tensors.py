"""Each tensor of a checkpoint is a parameter, a known buffer or a copy. Any other makes the total a lower bound."""

import copy
import json
import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import save_file
from torch import nn
from torch.ao import quantization

from tests.architecture.support import names, only
from tests.architecture.torch_models import MODULES, Net, mlp, size, trained

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def saved(tmp_path):
    def save(thing):
        torch.save(thing, tmp_path / "model.pt")
        return only(tmp_path)

    return save


def total(ensemble):
    return ensemble.params, ensemble.at_least


WRAPPERS = [
    lambda model: model,
    nn.DataParallel,
    lambda model: Net(None, model=model),
    lambda model: Net(None, _orig_mod=model),
]
ODD_NAMES = st.sampled_from(["pe", "pos_encoding", "basis", "temperature", "W", "queue", "codebook"])


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(
    body=MODULES,
    extras=st.dictionaries(ODD_NAMES, st.tuples(st.sampled_from([nn.Parameter, nn.Buffer]), st.integers(1, 4))),
    wrap=st.sampled_from(WRAPPERS),
    is_tied=st.booleans(),
    has_optimizer=st.booleans(),
)
def test_a_total_is_the_live_models_or_says_that_it_is_less(
    body, extras, wrap, is_tied, has_optimizer, tmp_path_factory
):
    tensors = {name: kind(torch.arange(2.0, 2 + 3 * rows).view(rows, 3)) for name, (kind, rows) in extras.items()}
    model = Net(None, table=nn.Embedding(7, 3), body=body, out=nn.Linear(3, 7), **tensors)
    if is_tied:
        model.out.weight = model.table.weight
    folder = tmp_path_factory.mktemp("run")
    torch.save({"model": wrap(model).state_dict(), "optimizer": has_optimizer and trained(model)}, folder / "last.pt")
    ensemble = only(folder)
    if has_optimizer or not extras:
        assert total(ensemble) == (size(model), False)
    else:
        odd = sum(tensor.numel() for tensor in tensors.values() if isinstance(tensor, nn.Parameter))
        assert total(ensemble) == (size(model) - odd, True)
        assert next(iter(extras)) in ensemble.notes[0] or len(extras) > 3


def test_a_table_of_sines_is_a_buffer_by_its_numbers(saved):
    angles = torch.arange(50)[:, None] * torch.tensor([1, 0.1, 0.01])
    table = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)
    for dtype in (torch.float32, torch.bfloat16):
        model = Net(None, body=mlp(3), pos_encoding=nn.Buffer(table[None])).to(dtype)
        assert total(saved(model.state_dict())) == (size(model), False)


def test_an_optimizer_that_was_given_frozen_parameters_does_not_make_buffers_of_them(saved):
    model = Net(None, body=mlp(3), basis=nn.Parameter(torch.rand(5, 5), requires_grad=False))
    assert total(saved({"model": model.state_dict(), "optimizer": trained(model)})) == (size(model.body), True)


def frozen_norm():
    return Net(None, **{name: nn.Buffer(torch.rand(6)) for name in ("weight", "bias", "running_mean", "running_var")})


def test_frozen_batch_normalization_is_never_counted(saved):
    model = Net(None, body=mlp(3), frozen=frozen_norm(), live=nn.BatchNorm1d(6))
    assert total(saved(model.state_dict())) == (size(model), False)
    del model.live  # Now the file may be from before PyTorch counted batches.
    assert total(saved(model.state_dict())) == (size(model), True)


def test_a_second_model_counts_if_it_is_numbered_or_trained_and_is_otherwise_in_doubt(saved):
    first, second = mlp(3), mlp(3)
    both = {"model": first.state_dict(), "peer": second.state_dict()}
    assert total(saved(both)) == (size(first), True)
    assert total(saved({**both, "optimizers": [trained(first), trained(second)]})) == (2 * size(first), False)
    assert total(saved({"model": first.state_dict(), "model2": second.state_dict()})) == (2 * size(first), False)
    assert total(saved({"Policy": first.state_dict(), "Optimizer:critic": mlp(4).state_dict()}))[0] == 45 + 58


def statically_quantized(model):
    model = nn.Sequential(quantization.QuantStub(), model).eval()
    model.qconfig = quantization.default_qconfig
    quantization.prepare(model, inplace=True)(torch.rand(2, 3, 8, 8))
    return quantization.convert(model)


def aware_of_quantization(model):
    model.qconfig = quantization.get_default_qat_qconfig()
    return quantization.prepare_qat(model)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(
    ("model", "quantize"),
    [
        (Net(None, lstm=nn.LSTM(4, 5, 2), gru=nn.GRU(5, 3), out=nn.Linear(3, 2)), quantization.quantize_dynamic),
        (mlp(4), lambda model: quantization.quantize_dynamic(model, dtype=torch.float16)),
        (nn.Sequential(nn.Conv2d(3, 4, 3), nn.Flatten(), nn.Linear(144, 2)), statically_quantized),
        (mlp(4), aware_of_quantization),
    ],
    ids=["dynamic", "half", "static", "aware"],
)
def test_pytorchs_quantized_layers_count_as_they_did_before(model, quantize, whole, saved):
    small = quantize(copy.deepcopy(model))
    is_picklable = quantize is not aware_of_quantization
    assert total(saved(small if whole and is_picklable else small.state_dict())) == (size(model), False)


def integers(*shape, dtype=torch.int32):
    return torch.ones(shape, dtype=dtype)


# A layer of 64 inputs and 32 outputs, as each library lays it out in four bits.
PACKINGS = {
    "compressed-tensors": {
        "weight_packed": integers(32, 8),
        "weight_scale": torch.ones(32, 2),
        "weight_shape": torch.tensor([32, 64]),
    },
    "GPTQ": {"qweight": integers(8, 32), "qzeros": integers(2, 4), "scales": torch.ones(2, 32), "g_idx": integers(64)},
    "AWQ": {"qweight": integers(64, 4), "qzeros": integers(2, 4), "scales": torch.ones(2, 32)},
    "MLX": {"weight": integers(32, 8, dtype=torch.uint32), "scales": torch.ones(32, 2), "biases": torch.ones(32, 2)},
    "MXFP4": {"up_blocks": integers(32, 2, 16, dtype=torch.uint8), "up_scales": integers(32, 2, dtype=torch.uint8)},
    "bitsandbytes": {
        "weight": integers(1024, 1, dtype=torch.uint8),
        "weight.absmax": torch.ones(32),
        "weight.quant_map": torch.ones(16),
        "weight.quant_state.bitsandbytes__nf4": torch.tensor([*b'{"shape": [32, 64]}'], dtype=torch.uint8),
    },
}


@pytest.mark.parametrize("library", PACKINGS)
def test_packed_weights_count_as_they_did_before_they_were_packed(library, tmp_path):
    tensors = {f"fc.{name}": tensor for name, tensor in {**PACKINGS[library], "bias": torch.ones(32)}.items()}
    save_file(tensors, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps({"quantization": {"group_size": 32, "bits": 4}}))
    ensemble = only(tmp_path)
    assert (*total(ensemble), ensemble.bytes) == (64 * 32 + 32, False, 64 * 32 // 2 + 4 * 32)


def test_weights_that_are_packed_in_an_unknown_way_make_a_lower_bound_of_their_member_too(tmp_path):
    save_file({"fc.codes": integers(32, 8), "fc.bias": torch.ones(32)}, tmp_path / "model.safetensors")
    ensemble = only(tmp_path)
    assert total(ensemble) == total(ensemble.members[0]) == (32, True)
    assert "fc.codes" in ensemble.notes[0]


@pytest.mark.parametrize("suffix", ["safetensors", "bin"])
@pytest.mark.parametrize("is_tied", [False, True])
def test_the_numbers_tell_whether_a_head_is_tied_whatever_the_config_says(is_tied, suffix, tmp_path):
    table = torch.rand(200, 16)
    tensors = {"shared.weight": table, "lm_head.weight": table.clone() if is_tied else torch.rand(200, 16)}
    (save_file if suffix == "safetensors" else torch.save)(tensors, tmp_path / f"model.{suffix}")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "t5", "tie_word_embeddings": True}))
    assert total(only(tmp_path)) == (math.prod(table.shape) * (2 - is_tied), False)


def test_a_compiled_module_is_the_module(saved):
    model = mlp(3)
    ensemble = saved(torch.compile(model, backend="eager"))
    assert (total(ensemble), names(ensemble.members)) == ((size(model), False), ["Sequential"])


def network(*widths):
    return nn.Sequential(nn.Linear(*widths[:2]), nn.ReLU(), nn.Linear(*widths[1:]))


@pytest.mark.parametrize(
    ("parts", "members"),
    [
        ({"small": network(9, 4, 3), "large": network(9, 8, 3)}, ["small", "large"]),
        ({"stem": network(9, 4, 6), "top": network(6, 8, 3)}, ["model"]),
        ({"actor": network(9, 4, 1), "critic": network(9, 4, 1)}, ["model"]),
        ({"roi_heads": nn.ModuleDict({"box_head": network(9, 4, 6), "box_predictor": network(6, 8, 3)})}, ["model"]),
        ({"heads": nn.ModuleDict({"a": network(6, 4, 6), "b": network(6, 8, 6)})}, ["heads.a", "heads.b"]),
    ],
)
def test_named_parts_are_members_if_they_do_one_job(parts, members, saved):
    assert names(saved(nn.ModuleDict(parts).state_dict()).members) == members
