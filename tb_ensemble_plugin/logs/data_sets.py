"""Tells a data set from the files of a training, so that its thousands of `.pt` or `.csv` files are never looked at."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from tb_ensemble_plugin.logs.storage import is_event_file

MOST_OF_A_KIND = 100
_OF_A_TRAINING = re.compile(
    r"tfevents|model|check_?point|ckpt|weight|snapshot|epoch|step|iter|best|last|final|fold|seed|architecture|-of-"
    r"|metric|result|histor|progress|pred|prob|oof|(?<![a-z])logs?(?![a-z])"
)


def without_data_set(folder: str, basenames: Sequence[str], is_log: Callable[[str], bool]) -> Sequence[str]:
    """Leaves out a crowd of files with one suffix, such as `000001.pt` to `300000.pt`, unless their names or their
    folder's speak of a training, they lie beside an event file, or the first of them is a log."""
    if len(basenames) <= MOST_OF_A_KIND:
        return basenames
    is_of_a_training = _OF_A_TRAINING.search(folder.lower()) or any(map(is_event_file, basenames))
    kinds: defaultdict[str, list[str]] = defaultdict(list)
    for name in basenames:
        kinds[os.path.splitext(name)[1]].append(name)
    kept = []
    for suffix, names in kinds.items():
        # A detector saves a text file for each image, in folders of any name.
        is_trusted = is_of_a_training and suffix not in ("", ".txt")
        is_wanted = len(names) <= MOST_OF_A_KIND or is_trusted or is_log(min(names))
        kept += names if is_wanted else [name for name in names if _OF_A_TRAINING.search(name.lower())]
    return kept
