"""Tells a data set from the files of a training, so that its thousands of `.pt` or `.csv` files are never looked at."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from tb_ensemble_plugin.logs.storage import is_event_file

MOST_OF_A_KIND = 100
_OF_A_TRAINING = re.compile(
    r"tfevents|model|check_?point|ckpt|weight|snapshot|epoch|step|iter|best|last|final|fold|seed|architecture|-of-"
    r"|metric|result|histor|progress|pred|prob|oof"
)


def without_data_set(folder: str, basenames: Sequence[str]) -> Sequence[str]:
    """Leaves out a crowd of files with one suffix, such as `000001.pt` to `300000.pt`, unless their names or their
    folder's speak of a training, or they lie beside an event file."""
    if len(basenames) <= MOST_OF_A_KIND or _OF_A_TRAINING.search(folder.lower()) or any(map(is_event_file, basenames)):
        return basenames
    counts = Counter(name.rpartition(".")[2] for name in basenames)
    return [
        name
        for name in basenames
        if counts[name.rpartition(".")[2]] <= MOST_OF_A_KIND or _OF_A_TRAINING.search(name.lower())
    ]
