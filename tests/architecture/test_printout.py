"""slim's printout, as it is pasted."""

import textwrap

import pytest

from tests.architecture.support import find

SCOPE = "adanet/iteration_1/ensemble_t1_dnn/weighted_subnetwork_1"
PRINTOUT = f"""\
---------
Variables: name (type shape) [size]
---------
{SCOPE}/subnetwork/conv2d/kernel:0 (float32_ref 3x3x1x4) [36, bytes: 144]
{SCOPE}/subnetwork/dense/kernel:0 (float32_ref 12x3) [36, bytes: 144]
{SCOPE}/subnetwork/dense/bias:0 (float32_ref 3) [3, bytes: 12]
{SCOPE}/logits/mixture_weight:0 (float32_ref ) [1, bytes: 4]
Total size of variables: 76
Total bytes of variables: 304
"""
LINES = PRINTOUT.splitlines()
PASTED = {
    "byte order mark": PRINTOUT.encode("utf-8-sig"),
    "PowerShell": PRINTOUT.replace("\n", "\r\n").encode("utf-16"),
    "colours": "".join(f"\x1b[32m{line}\x1b[0m\n" for line in LINES).encode(),
    "prompts": (">>> analyze_vars(variables, print_info=True)\n" + textwrap.indent(PRINTOUT, "... ") + ">>> ").encode(),
    "logger": textwrap.indent(PRINTOUT, "INFO:tensorflow:").encode(),
    "wrapped": "\n".join(line[at : at + 80] for line in LINES for at in range(0, len(line), 80)).encode(),
}


@pytest.fixture
def read(tmp_path):
    def summary(data):
        (tmp_path / "printout.txt").write_bytes(data)
        return find(tmp_path / "printout.txt")

    return summary


def test_a_printout_gives_its_subnetworks_with_a_warning(read):
    (ensemble,), (problem,) = read(PRINTOUT.encode())
    (member,) = ensemble.members
    assert (member.name, member.iteration, member.params) == ("dnn", 1, 75)
    assert [(layer.type, layer.units, layer.filters) for layer in member.layers] == [
        ("Conv2D", None, 4),
        ("Dense", 3, None),
    ]
    assert "candidates and not the ensemble" in problem.message


@pytest.mark.parametrize("form", PASTED)
def test_a_pasted_printout_reads_like_a_clean_one(form, read):
    assert read(PASTED[form]) == read(PRINTOUT.encode())


def test_a_lost_line_is_noticed(read):
    _, problems = read("\n".join(LINES[:4] + LINES[5:]).encode())
    assert "total is 76 but its lines add up to 40" in problems[-1].message
