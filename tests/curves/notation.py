"""Writes the logs that a rule's example describes. `reasons.py` explains the notation."""

import itertools
import random
import re
from pathlib import Path

import numpy as np

from tests.events import records, scalar_event

_STEPS = re.compile(r"(\d+)-(\d+)(?:/(\d+))?|[\d,]+")
_START = 1_700_000_000.0


def _steps(word):
    found = _STEPS.fullmatch(word)
    if found.group(1):
        return range(int(found.group(1)), int(found.group(2)) + 1, int(found.group(3) or 1))
    return [int(step) for step in word.split(",")]


def _values(word, count, rng):
    noise = [rng.uniform(0.5, 1.5) for _ in range(count)]
    if word is None or word == "running":
        return noise if word is None else np.cumsum(noise) / np.arange(1, count + 1)
    if "," in word:
        return [float(value) for value in word.split(",")]
    first, _, last = word.partition("..")
    return np.linspace(float(first), float(last or first), count)


def write(logdir, example):
    rng, now, pid, counts = random.Random(0), _START, 100, itertools.count()
    run, files, words = "", {}, example.split()
    while words:
        word = words.pop(0)
        if word in ("|", "||") or word.startswith("@"):
            files, run = {}, word[1:] if word.startswith("@") else run
            if word == "||":
                now, pid, counts = now + 3600, pid + 1, itertools.count()
            continue
        steps, options = _steps(words.pop(0)), {}
        while words and words[0][0] in "=~":
            option = words.pop(0)
            options[option[0]] = option[1:]
        for step, value in zip(steps, _values(options.get("="), len(steps), rng), strict=True):
            now += float(options.get("~", 0.01))
            for named in word.split("+"):
                place, _, tag = named.rpartition("/:")
                if place not in files:
                    files[place] = Path(logdir, run, place, f"events.out.tfevents.{int(now)}.host.{pid}.{next(counts)}")
                    files[place].parent.mkdir(parents=True, exist_ok=True)
                now += 0.001
                with files[place].open("ab") as file:
                    file.write(records(scalar_event(tag.replace("␣", " "), value, step, now)))
    return logdir
