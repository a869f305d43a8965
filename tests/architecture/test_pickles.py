"""A pickle is only data, and one that is built to exhaust the reader is refused."""

import pickle
import sys
import zipfile

import pytest
import torch

from tests.architecture.support import find, only
from tests.architecture.torch_models import mlp, size


def with_pickle(folder, data):
    with zipfile.ZipFile(folder / "model.pt", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model/data.pkl", data)
    return folder


def test_nothing_that_a_pickle_names_is_imported_or_called(tmp_path):
    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"model": mlp(3).state_dict(), "extra": Marker()}, tmp_path / "model.pt")
    assert only(tmp_path).params == size(mlp(3))
    assert not (tmp_path / "ran").exists()
    assert find(with_pickle(tmp_path, b"ctabnanny\nmain\n)R.")) == ([], [])
    assert "tabnanny" not in sys.modules


def module(*inner):
    made = torch.nn.Module()
    made._modules.update({str(number): one for number, one in enumerate(inner)})
    return made


def cycle():
    made = module()
    made._modules["itself"] = made
    return pickle.dumps(made)


def doubling():
    made = module()
    for _ in range(40):
        made = module(made, made)
    return pickle.dumps(made)


REFUSED = {
    "cycle": (cycle, "64 levels of nesting"),
    "repeated references": (doubling, "which is the limit"),
    "too large": (lambda: bytes(2**25 + 1), "bytes in its pickle"),
    "too long": (lambda: b"N" * 2_000_002, "instructions in its pickle"),
    "huge memo": (lambda: b"Nr\xff\xff\xff\x7f.", "damaged pickle"),
    "empty stack": (lambda: b"R..", "damaged pickle"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_pickle_beyond_the_limits_is_refused_by_name(case, tmp_path):
    build, cause = REFUSED[case]
    ensembles, (problem,) = find(with_pickle(tmp_path, build()))
    assert (ensembles, problem.path) == ([], "model.pt")
    assert cause in problem.message


@pytest.mark.parametrize(
    "data", [b"})" + b"2\x86" * 100 + b"Ns.", b")" + b"\x85" * 200_000 + b"."], ids=["key", "deep"]
)
def test_tuples_that_double_or_nest_without_end_are_never_followed(data, tmp_path):
    assert find(with_pickle(tmp_path, data)) == ([], [])
