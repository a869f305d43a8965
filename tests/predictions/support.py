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
