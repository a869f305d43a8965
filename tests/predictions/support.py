import numpy as np

import tb_ensemble_plugin as tbe


def softmax(logits):
    powers = np.exp(logits)
    return powers / powers.sum(axis=1, keepdims=True)


def classifiers(skills, examples=600, classes=3, seed=0):
    """The labels, and each member's logits. A skill of 0 knows nothing."""
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=examples)
    return labels, [skill * np.eye(classes)[labels] + random.normal(size=(examples, classes)) for skill in skills]


def detectors(skills, examples=600, share=0.4, seed=0):
    """Labels of 0 and 1, and calibrated members that share a part of their noise."""
    random = np.random.default_rng(seed)
    labels = (random.random(examples) < share) * 1
    noise = 0.7 * (random.normal(size=examples) + random.normal(size=(len(skills), examples)))
    logits = [skill * (skill * (labels - 0.5) + own) for skill, own in zip(skills, noise, strict=True)]
    return labels, [1 / (1 + np.exp(-one) * (1 - share) / share) for one in logits]


def regressors(errors, examples=600, seed=0):
    """Prices, and members that miss their predictable part by so many of its standard deviations."""
    random = np.random.default_rng(seed)
    signal = random.normal(size=examples)
    members = [100 + 10 * (signal + random.normal(0, error, examples)) / (1 + error**2) for error in errors]
    return 100 + 10 * (signal + random.normal(0, 0.5, examples)), members


def save(folder, labels, members):
    folder.mkdir(exist_ok=True)
    np.save(folder / "labels.npy", labels)
    for index, member in enumerate(members):
        np.save(folder / f"model_{index}.npy", member)


def scored(folder, labels, members, **asked):
    save(folder, labels, members)
    found = tbe.load(folder).members(predictions="model_*.npy", labels="labels.npy", **asked)
    assert found.problems == (), found.problems
    return found[0]
