"""Small PyTorch models for the tests of traces and checkpoints."""

import torch
from hypothesis import strategies as st
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils import prune
from torch.utils.flop_counter import FlopCounterMode

WIDTHS = st.integers(1, 5)
LAYERS = st.one_of(
    st.builds(nn.Linear, WIDTHS, WIDTHS, st.booleans()),
    st.builds(nn.Conv2d, WIDTHS, WIDTHS, WIDTHS, WIDTHS),
    st.builds(nn.Embedding, WIDTHS, WIDTHS),
    st.builds(nn.BatchNorm1d, WIDTHS, affine=st.booleans()),
    st.builds(nn.LSTM, WIDTHS, WIDTHS, st.integers(1, 2), bidirectional=st.booleans()),
    st.builds(nn.MultiheadAttention, WIDTHS, st.just(1), add_bias_kv=st.booleans()),
    st.builds(nn.PReLU),
    st.builds(nn.ReLU),
    st.builds(
        lambda change, width: change(nn.Linear(width, 3)),
        st.sampled_from(
            [
                nn.utils.parametrizations.weight_norm,
                nn.utils.parametrizations.spectral_norm,
                nn.utils.spectral_norm,
                lambda layer: prune.random_unstructured(layer, "weight", 0.5),
            ]
        ),
        WIDTHS,
    ),
)
MODULES = st.recursive(
    LAYERS,
    lambda inner: st.one_of(
        st.lists(inner, min_size=1, max_size=3).map(lambda items: nn.Sequential(*items)),
        st.lists(inner, min_size=1, max_size=3).map(nn.ModuleList),
        st.dictionaries(st.sampled_from(["models", "layers", "a"]), inner, min_size=1).map(nn.ModuleDict),
    ),
    max_leaves=8,
)


class Net(nn.Module):
    def __init__(self, compute, **parts):
        super().__init__()
        self.compute = compute
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.compute(self, x)


class Sparse(nn.Module):
    """Four experts, of which the router always picks those `chosen`."""

    def __init__(self, chosen):
        super().__init__()
        self.count, self.gate, self.experts = len(chosen), nn.Linear(6, 4), nn.ModuleList(mlp(3) for _ in range(4))
        self.gate.bias.data[chosen] = 20

    def forward(self, x):
        shares, chosen = self.gate(x).softmax(-1).topk(self.count)
        result = torch.zeros(len(x), 6)
        for number, expert in enumerate(self.experts):
            rows, slots = torch.where(chosen == number)
            if rows.numel():
                result.index_add_(0, rows, expert(x[rows]) * shares[rows, slots, None])
        return result


def size(module):
    return sum(parameter.numel() for parameter in module.parameters())


def trained(model):
    optimizer = torch.optim.Adam(model.parameters())
    sum(parameter.sum() for parameter in model.parameters() if parameter.requires_grad).backward()
    optimizer.step()
    return optimizer.state_dict()


def flop_count(model, x):
    """Half of PyTorch's own count for the first example. It cannot see into fused kernels, so they are off."""
    torch.backends.mha.set_fastpath_enabled(False)
    with (
        torch.backends.mkldnn.flags(enabled=False),
        sdpa_kernel(SDPBackend.MATH),
        FlopCounterMode(display=False) as mode,
    ):
        model.eval()(x[:1])
    torch.backends.mha.set_fastpath_enabled(True)
    return mode.get_total_flops() // 2


def mlp(width):
    return nn.Sequential(nn.Linear(6, width), nn.ReLU(), nn.Linear(width, 6))
