"""Tells a data set from the files of a training, so that its thousands of `.pt` or `.json` files are never opened."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from tb_ensemble_plugin.patterns import regex

MOST_OF_A_KIND = 100
_FEW = 8
_OPENED_BEFORE_SAMPLING = 2000
_SAMPLES, _SAMPLES_IN_A_LARGE_DATA_SET = 12, 3
_TEXT = frozenset({"", "json", "jsonl", "ndjson", "txt", "csv", "tsv", "dat"})
_NEVER_DATA = frozenset({"log", "out", "err", "ipynb"})
_OF_A_MODEL = r"tfevents|model|check_?point|ckpt|fold|seed|architecture|config"
_OF_A_TRAINING = regex(
    rf"{_OF_A_MODEL}|weight|snapshot|epoch|step|iter|best|last|final|-of-"
    r"|metric|result|histor|progress|pred|prob|oof|(?<![a-z])logs?(?![a-z])"
)
_WITHOUT_DIGITS = str.maketrans("", "", "0123456789")

IsLog = Callable[[str], bool | None]
"""For a base name. None for a file that is empty, and so tells nothing."""


class DataSets:
    """Lasts for one walk of a logdir. A crowd is many files of one suffix, such as `000001.pt` to `300000.pt`."""

    def __init__(self) -> None:
        self._opened: Counter[str] = Counter()

    def without_them(self, folder: str, basenames: Sequence[str], is_log: IsLog) -> Sequence[str]:
        if len(basenames) <= _FEW:
            return basenames
        kinds: defaultdict[str, list[str]] = defaultdict(list)
        for name in basenames:
            kinds[name.rpartition(".")[2] if "." in name else ""].append(name)
        kept: list[str] = []
        for suffix, names in kinds.items():
            if suffix in _TEXT:
                kept += self._possible_logs(suffix, names, is_log)
            elif len(names) <= MOST_OF_A_KIND or suffix in _NEVER_DATA or _is_of_a_training(folder, basenames):
                kept += names
            else:
                kept += _named_for_a_training(names)
        return kept

    def _possible_logs(self, suffix: str, names: list[str], is_log: IsLog) -> list[str]:
        """Files that are named alike stand or fall together, by a sample of them."""
        # A data set may also be spread over thousands of small folders.
        is_large = self._opened[suffix] > _OPENED_BEFORE_SAMPLING
        if len(names) <= (_FEW if is_large else MOST_OF_A_KIND):
            self._opened[suffix] += len(names) * (len(names) > _FEW)
            return names
        families: defaultdict[str, list[str]] = defaultdict(list)
        for name in names:
            families[name.translate(_WITHOUT_DIGITS)].append(name)
        kept = [name for own in families.values() if len(own) <= _FEW for name in own]
        crowds = []
        if len(kept) > (_FEW if is_large else MOST_OF_A_KIND):  # Each has a name of its own, such as a hash.
            crowds, kept = [kept], _named_for_a_training(kept)
        for family, own in families.items():
            if len(own) > _FEW and re.search(_OF_A_MODEL, family.lower()):
                kept += own
            elif len(own) > _FEW:
                crowds.append(own)
        count = _SAMPLES_IN_A_LARGE_DATA_SET if is_large else _SAMPLES
        kept += [name for own in crowds if _has_a_log(own, count, is_log) for name in own]
        return list(dict.fromkeys(kept))


def _is_of_a_training(folder: str, basenames: Sequence[str]) -> bool:
    return bool(_OF_A_TRAINING.search(folder.lower())) or any("tfevents" in name for name in basenames)


def _named_for_a_training(names: Iterable[str]) -> list[str]:
    return [name for name in names if _OF_A_TRAINING.search(name.lower())]


def _has_a_log(names: list[str], count: int, is_log: IsLog) -> bool:
    # An odd stride meets both kinds where two take turns, as in `1.json` for settings and `2.json` for results.
    ordered, stride = sorted(names), len(names) // count | 1
    spread = (name for start in range(stride) for name in ordered[start::stride])
    verdicts = (verdict for verdict in map(is_log, islice(spread, 10 * count)) if verdict is not None)
    return any(islice(verdicts, count))
