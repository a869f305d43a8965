"""The libraries' own metrics are ranked the way that the libraries say."""

from sklearn.metrics import get_scorer_names
from torchmetrics import classification, clustering, image, regression, retrieval, text

from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.names.tags import parse_tag


def test_every_scorer_of_scikit_learn_is_higher_when_better():
    assert [name for name in get_scorer_names() if goal_of(parse_tag(name).metric) != "max"] == []


def test_the_metrics_of_torchmetrics_have_the_direction_that_it_gives_them():
    # By their own definitions, the flags of the first three are the wrong way round. The next two give several values,
    # and the last has a direction for each of its measures.
    odd = {
        "DaviesBouldinScore",
        "SpectralDistortionIndex",
        "WordInfoPreserved",
        "BinaryFairness",
        "BinaryGroupStatRates",
        "InfoLM",
    }
    modules = (classification, clustering, image, regression, retrieval, text)
    flags = {
        name: getattr(getattr(module, name), "higher_is_better", None) for module in modules for name in module.__all__
    }
    known = {name: "max" if flag else "min" for name, flag in flags.items() if flag is not None and name not in odd}
    assert len(known) > 100
    assert {name: goal_of(parse_tag(f"val_{name}").metric) for name in known} == known
