"""Counts and members against real modules, logged with add_graph."""

import pytest
import torch
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef
from torch import nn
from torch.nn.utils import prune
from torch.utils.tensorboard import SummaryWriter

from tb_ensemble_plugin.architecture.model import walk
from tests.architecture.support import names, only, unpack, write_events
from tests.architecture.torch_models import Net, mlp, size

pytestmark = pytest.mark.filterwarnings("ignore")


def first(module):
    return Net(lambda net, x: net.inner(x)[0], inner=module)


@pytest.fixture
def traced(tmp_path):
    def trace(model, shape=(2, 6)):
        with SummaryWriter(tmp_path) as writer:
            writer.add_graph(model, torch.zeros(shape))
        return only(tmp_path)

    return trace


ROWS, IMAGE = (2, 9, 6), (2, 6, 9, 8)
DETERMINED = {
    "linear": (nn.Linear(6, 3, bias=False), ROWS),
    "bilinear": (Net(lambda net, x: net.f(x, x[:, :4]), f=nn.Bilinear(6, 4, 3)), (2, 6)),
    "grouped": (nn.Conv2d(6, 4, (3, 2), padding=1, groups=2), IMAGE),
    "dilated and strided": (nn.Conv1d(9, 4, 2, stride=2, dilation=2), ROWS),
    "valid": (nn.Conv2d(6, 4, 3, padding="valid"), IMAGE),
    "reflected": (nn.Conv2d(6, 4, 3, padding=1, padding_mode="reflect"), IMAGE),
    "unbatched": (nn.Conv2d(2, 4, 3), ROWS),
    "volume": (nn.Conv3d(2, 4, 2), (1, *IMAGE)),
    "transposed": (nn.ConvTranspose2d(6, 4, 3, stride=2, padding=1, output_padding=1, groups=2, dilation=2), IMAGE),
    "batch norm": (nn.Sequential(nn.BatchNorm2d(6), nn.BatchNorm2d(6, affine=False)), IMAGE),
    "other norms": (nn.Sequential(nn.GroupNorm(2, 6), nn.InstanceNorm2d(6, affine=True), nn.RMSNorm(8)), IMAGE),
    "layer norm": (nn.Sequential(nn.LayerNorm([9, 6]), nn.LayerNorm(6, bias=False)), ROWS),
    "lstm": (first(nn.LSTM(6, 5, 2, bidirectional=True, proj_size=3)), ROWS),
    "gru": (first(nn.GRU(6, 5, 2, bias=False, batch_first=True)), ROWS),
    "rnn": (first(nn.RNN(6, 5, nonlinearity="relu")), ROWS),
    "cells": (nn.Sequential(nn.GRUCell(6, 4), nn.RNNCell(4, 3), first(nn.LSTMCell(3, 5))), (2, 6)),
    "self-attention": (Net(lambda net, x: net.f(x, x, x)[0], f=nn.MultiheadAttention(6, 2, add_bias_kv=True)), ROWS),
    "cross-attention": (
        Net(lambda net, x: net.f(x, x[..., :4], x[..., :3])[0], f=nn.MultiheadAttention(6, 2, kdim=4, vdim=3)),
        ROWS,
    ),
    "transformer": (Net(lambda net, x: net.f(x, x + 1), f=nn.Transformer(6, 2, 2, 1, 8)), ROWS),
    "called twice": (Net(lambda net, x: net.f(net.f(x)), f=nn.Linear(6, 6)), ROWS),
    "functional": (Net(lambda net, x: x @ net.weight, weight=nn.Parameter(torch.ones(6, 3))), (2, 6)),
    "weight norm": (nn.utils.parametrizations.weight_norm(nn.Conv1d(9, 4, 3, stride=2)), ROWS),
    "spectral norm": (nn.utils.parametrizations.spectral_norm(nn.Linear(6, 4)), ROWS),
    "older spectral norm": (nn.utils.spectral_norm(nn.Conv2d(6, 4, 3)), IMAGE),
    "pruned": (prune.random_unstructured(nn.Linear(6, 4), "weight", 0.5), ROWS),
    "strided over an odd size": (nn.Conv2d(6, 4, 1, stride=2), (2, 6, 7, 7)),
}
HIDDEN = {
    "embedding": (Net(lambda net, x: net.f(x.long()), f=nn.Embedding(10, 6)), (2, 6)),
    "positions": (Net(lambda net, x: x + net.f(torch.arange(9)), f=nn.Embedding(10, 6)), ROWS),
    "strided": (nn.Conv2d(6, 4, 3, stride=2), (2, 6, 13, 13)),
    "same": (nn.Conv1d(9, 4, 3, padding="same"), ROWS),
    "prelu": (nn.PReLU(), ROWS),
    "bare tensor": (Net(lambda net, x: x * net.w, w=nn.Parameter(torch.ones(6))), ROWS),
    "buffer in a product": (Net(lambda net, x: x @ net.basis, basis=nn.Buffer(torch.ones(6, 6))), (2, 6)),
}


@pytest.mark.parametrize("case", DETERMINED)
def test_weights_that_the_trace_determines_are_those_of_the_module(case, traced):
    module, shape = DETERMINED[case]
    ensemble = traced(nn.Sequential(module), shape)
    (member,) = ensemble.members
    found = {weight.key: weight.shape for layer in walk(member.layers) for weight in layer.weights}
    assert found == {f"0.{name}": tuple(parameter.shape) for name, parameter in module.named_parameters()}
    assert (ensemble.params, ensemble.at_least) == (size(module), False)


@pytest.mark.parametrize("case", HIDDEN)
def test_weights_that_the_trace_hides_make_the_total_a_lower_bound(case, traced):
    module, shape = HIDDEN[case]
    ensemble = traced(nn.Sequential(module, nn.Linear(6, 2)), shape)
    assert (ensemble.params, ensemble.at_least) == (14, True)
    assert "does not determine" in ensemble.notes[0]


def test_an_embedding_tied_to_the_output_is_known_and_counts_once(traced):
    model = Net(lambda net, x: net.out(net.table(x.long())), table=nn.Embedding(10, 6), out=nn.Linear(6, 10))
    model.out.weight = model.table.weight
    ensemble = traced(model)
    assert (ensemble.params, ensemble.at_least) == (size(model), False)


@pytest.mark.parametrize(
    "combine",
    [
        lambda outputs: torch.stack(outputs).mean(0),
        lambda outputs: sum(outputs) / 3,
        lambda outputs: torch.cat([output.softmax(1) for output in outputs], 1),
        tuple,
    ],
    ids=["stack", "sum", "cat", "tuple"],
)
def test_the_items_of_a_module_list_are_members_however_they_are_combined(combine, traced):
    members = nn.ModuleList([mlp(3), nn.Linear(6, 6), nn.Sequential(nn.Flatten(), mlp(5))])
    inner = Net(lambda net, x: combine([member(x) for member in net.members]), members=members)
    ensemble = traced(Net(lambda net, x: net.model(x), model=inner))
    assert [(one.name, one.params) for one in ensemble.members] == [
        (f"model.members.{place}", size(member)) for place, member in enumerate(members)
    ]
    assert names(ensemble.members[0].layers) == ["0", "1", "2"]


def test_a_module_dict_between_a_trunk_and_a_head_gives_named_members(traced):
    def compute(net, x):
        x = net.trunk(x)
        return net.head(torch.cat([expert(x) for expert in net.experts.values()], 1))

    experts = nn.ModuleDict({"small": mlp(2), "large": mlp(9)})
    model = Net(compute, trunk=nn.Linear(6, 6), experts=experts, head=nn.Linear(12, 1))
    ensemble = traced(model)
    assert names(ensemble.members) == ["experts.small", "experts.large"]
    assert (names(ensemble.layers), ensemble.params) == (["trunk", "cat", "head"], size(model))


def test_attributes_are_members_and_a_module_in_both_counts_once(traced):
    stem = nn.Linear(6, 6)
    model = Net(lambda net, x: net.a(x) + net.b(x), a=nn.Sequential(stem, mlp(2)), b=nn.Sequential(stem, mlp(3)))
    ensemble = traced(model)
    assert [(one.name, one.params) for one in ensemble.members] == [("a", size(model.a)), ("b", size(model.b))]
    assert (ensemble.params, [one.layers[0].shared for one in ensemble.members]) == (size(model), [True, True])


def test_learned_mixture_weights_belong_to_no_member(traced):
    def compute(net, x):
        return sum(net.mix[place] * member(x) for place, member in enumerate(net.members))

    model = Net(compute, members=nn.ModuleList([mlp(2), mlp(3), mlp(4)]), mix=nn.Parameter(torch.ones(3)))
    ensemble = traced(model)
    assert [(one.params, one.at_least) for one in ensemble.members] == [(size(one), False) for one in model.members]
    assert ensemble.at_least


def test_a_stack_that_is_weighted_and_summed_is_combined_by_the_sum(traced):
    def compute(net, x):
        return (torch.stack([member(x) for member in net.members], 2) * net.mix).sum(2)

    ensemble = traced(Net(compute, members=nn.ModuleList([mlp(2), mlp(3)]), mix=nn.Parameter(torch.ones(2))))
    assert (ensemble.combiner, names(ensemble.layers[: ensemble.head_start])) == ("sum", ["stack", "mul", "sum"])


def test_items_of_two_lists_with_the_same_index_stay_apart(traced):
    def compute(net, x):
        return torch.stack([head(body(x)) for body, head in zip(net.bodies, net.heads, strict=True)])

    bodies, heads = (nn.ModuleList([nn.Linear(6, width) for _ in range(2)]) for width in (6, 1))
    ensemble = traced(Net(compute, bodies=bodies, heads=heads))
    assert [[layer.params for layer in member.layers] for member in ensemble.members] == [[42, 7]] * 2
    assert len(set(names(ensemble.members))) == 2


@pytest.mark.parametrize("projected", [False, True])
def test_a_residual_network_is_one_member(projected, traced):
    def block():
        shortcut = nn.Linear(6, 6) if projected else nn.Identity()
        return Net(lambda net, x: torch.relu(net.body(x) + net.shortcut(x)), body=mlp(4), shortcut=shortcut)

    model = nn.Sequential(block(), block(), nn.Linear(6, 2))
    (member,) = traced(model).members
    assert (member.name, names(member.layers), member.params) == ("Sequential", ["0", "1", "2"], size(model))


def test_two_heads_of_one_body_are_one_member(traced):
    model = Net(lambda net, x: (net.a(y := net.body(x)), net.b(y)), body=mlp(3), a=nn.Linear(6, 1), b=nn.Linear(6, 2))
    (member,) = traced(model).members
    assert names(member.layers) == ["body", "a", "b"]


def averaged(*members):
    return Net(lambda net, x: torch.stack([one(x) for one in net.members]).mean(0), members=nn.ModuleList(members))


def gaussian(width):
    def compute(net, x):
        hidden = net.body(x)
        return net.mean(hidden), net.variance(hidden)

    return Net(compute, body=mlp(width), mean=nn.Linear(6, 1), variance=nn.Linear(6, 1))


def filled_in_place(net, x):
    outputs = torch.zeros(len(net.members), *x.shape)
    for place, member in enumerate(net.members):
        outputs[place] = member(x)
    return outputs.mean(0)


def gated_one_by_one(net, x):
    shares = net.gate(x).softmax(1)
    return sum(shares[:, place, None] * member(x) for place, member in enumerate(net.members))


def gated_together(net, x):
    return (torch.stack([member(x) for member in net.members], 2) * net.gate(x)[:, None]).sum(2)


def both_moments(net, x):
    return tuple(torch.stack(some).mean(0) for some in zip(*(member(x) for member in net.members), strict=True))


def wide_and_deep(width):
    return Net(lambda net, x: net.wide(x) + net.deep(x), wide=nn.Linear(6, 6), deep=mlp(width))


LISTED = {
    "filled in place": (filled_in_place, mlp),
    "gated one by one": (gated_one_by_one, mlp),
    "gated together": (gated_together, mlp),
    "two results each": (both_moments, gaussian),
    "called on two views": (lambda net, x: sum(one(view) for one in net.members for view in (x, -x)), mlp),
    "ending in sums": (lambda net, x: sum(one(x) for one in net.members), wide_and_deep),
    "ensembles": (lambda net, x: sum(one(x) for one in net.members), lambda width: averaged(mlp(width), mlp(5))),
    "listed weights": (lambda net, x: sum(w * one(x) for w, one in zip(net.mix, net.members, strict=True)), mlp),
}


@pytest.mark.parametrize("case", LISTED)
def test_each_item_of_a_list_is_one_whole_member_and_nothing_else_is(case, traced):
    compute, build = LISTED[case]
    members, mix = nn.ModuleList([build(2), build(3)]), nn.ParameterList([torch.ones(1), torch.ones(1)])
    ensemble = traced(Net(compute, members=members, gate=nn.Linear(6, 2), mix=mix))
    assert [(one.name, one.params) for one in ensemble.members] == [(f"members.{n}", size(members[n])) for n in (0, 1)]
    assert ("gate" in names(ensemble.layers[ensemble.trunk_end :])) == case.startswith("gated")


@pytest.mark.parametrize(
    ("build", "combine"),
    [
        (mlp, lambda net, a, b: ((a + b) / 2, a, b)),
        (mlp, lambda net, a, b: (joined := torch.cat([a, b], 1)) + net.head(joined)),
        (gaussian, lambda net, a, b: (a[0] + b[0], a[1] + b[1])),
    ],
    ids=["members' outputs too", "residual head", "two results each"],
)
def test_nested_modules_are_whole_members_whatever_follows_their_merge(build, combine, traced):
    model = Net(lambda net, x: combine(net, net.a(x), net.b(x)), a=build(2), b=build(3), head=nn.Linear(12, 12))
    assert [(one.name, one.params) for one in traced(model).members] == [("a", size(model.a)), ("b", size(model.b))]


@pytest.mark.parametrize(("blocks", "residual"), [(2, False), (1, True)])
def test_a_list_of_heads_in_a_repeated_or_residual_block_is_no_ensemble(blocks, residual, traced):
    def block():
        heads = nn.ModuleList([nn.Linear(6, 3), nn.Linear(6, 3)])
        joined = Net(lambda net, x: torch.cat([head(x) for head in net.heads], 2), heads=heads)
        return Net(lambda net, x: x + net.attend(x), attend=joined) if residual else joined

    model = nn.Sequential(nn.Linear(6, 6), *(block() for _ in range(blocks)), nn.Linear(6, 2))
    assert [member.params for member in traced(model, ROWS).members] == [size(model)]


def test_a_variational_autoencoder_is_one_member(traced):
    def compute(net, x):
        mean, variance = net.encoder(x)
        return net.decoder(mean + variance.exp() * torch.randn_like(mean)), mean, variance

    model = Net(compute, encoder=gaussian(3), decoder=nn.Linear(1, 6))
    assert [member.params for member in traced(model).members] == [size(model)]


def test_a_module_called_twice_has_a_row_for_each_call_and_counts_once(traced):
    (member,) = traced(Net(lambda net, x: net.f(net.f(x)[:, :4]), f=nn.Linear(6, 6)), ROWS).members
    assert [(one.output_shape, one.shared) for one in member.layers] == [((2, 9, 6), True), ((2, 4, 6), True)]
    assert member.params == 42


def test_attention_traced_without_gradients_is_counted_from_its_fused_op(traced):
    model = Net(lambda net, x: net.f(x, x, x)[0], f=nn.MultiheadAttention(6, 2, batch_first=True))
    with torch.no_grad():
        ensemble = traced(model, ROWS)
    assert (ensemble.params, ensemble.at_least) == (size(model), False)


def gated_by_einsum(net, x):
    return torch.einsum("bme,be->bm", torch.stack([member(x) for member in net.members], 2), net.gate(x).softmax(1))


@pytest.mark.parametrize("compute", [gated_one_by_one, gated_together, gated_by_einsum])
def test_members_that_a_network_weighs_are_joined_by_a_gate(compute, traced):
    ensemble = traced(Net(compute, members=nn.ModuleList([mlp(2), mlp(3)]), gate=nn.Linear(6, 2)))
    assert (ensemble.combiner, ensemble.layers[ensemble.head_start :]) == ("gate", ())


def test_a_list_with_activations_between_its_layers_has_no_skipped_items(traced):
    def compute(net, x):
        for layer in net.layers:
            x = layer(x)
        return x

    model = nn.Sequential(Net(compute, layers=nn.ModuleList(mlp(3))))
    assert (traced(model).params, traced(model).at_least) == (size(model), False)


def test_an_early_trace_which_gives_parameters_no_scope_is_counted(tmp_path):
    graph = GraphDef()
    for name, op, inputs, attribute, shape in [
        ("input/self", "IO Node", [], None, [1]),
        ("input/x", "IO Node", [], None, [4, 6]),
        ("Net/1", "prim::GetAttr", ["input/self"], "fc", None),
        ("Net/2", "prim::GetAttr", ["Net/1"], "weight", None),
        ("Net/3", "prim::GetAttr", ["Net/1"], "bias", None),
        ("Net/Linear[fc]/4", "aten::t", ["Net/2"], None, [6, 3]),
        ("Net/Linear[fc]/5", "aten::addmm", ["Net/3", "input/x", "Net/Linear[fc]/4"], None, [4, 3]),
    ]:
        node = graph.node.add(name=name, op=op, input=inputs)
        node.attr["attr"].s = f"{{ name :  {attribute} }}".encode()
        if shape:
            node.attr["_output_shapes"].list.shape.add(dim=[{"size": size} for size in shape])
    write_events(tmp_path, Event(graph_def=graph.SerializeToString()))
    ensemble = only(tmp_path)
    assert (names(ensemble.members[0].layers), ensemble.params, ensemble.at_least) == (["fc"], 21, False)


def test_lightnings_logged_graph_gives_the_members_of_its_module(tmp_path):
    truth = unpack("lightning", tmp_path)
    ensemble = only(tmp_path)
    assert (ensemble.run, ensemble.combiner) == ("lightning_logs/version_0", "mean")
    assert [member.params for member in ensemble.members] == truth["members"]
    assert (ensemble.params, ensemble.at_least) == (sum(truth["members"]), False)
