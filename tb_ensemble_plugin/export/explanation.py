"""How a training was read, as text."""

from __future__ import annotations

from collections import Counter

from tb_ensemble_plugin.export.rows import text_table
from tb_ensemble_plugin.export.text import printable
from tb_ensemble_plugin.wire.types.explanation import Explanation

_DRAWN = {
    "evaluation": "each evaluation",
    "epoch": "by epoch",
    "window": "by windows of steps",
    "final": "final result",
}
_OUTCOMES = {"agrees": "Agrees", "ruled_out": "Ruled out", "undecided": "Undecided"}
_RESTARTS_LISTED = 5


def explanation_text(explained: Explanation) -> str:
    epochs = "" if explained.epochs is None else f"{explained.epochs:,}. "
    facts = [
        ("Folders", ", ".join(explained.runs)),
        ("Written by", explained.producer),
        ("A step is", explained.step),
        ("Epochs", f"{epochs}{explained.evidence} [{explained.boundaries}]"),
        *(
            (_OUTCOMES[one.outcome], f"That {one.reads}. {one.why}")
            for one in explained.readings
            if one.outcome != "chosen"
        ),
        *(("It states", line) for line in explained.stated),
        *(("Read so", f"{reason.says} [{reason.rule}]") for reason in explained.reasons),
        *(("Restart", line) for line in _restarts(explained)),
    ]
    rows = [
        (
            tag.tag,
            tag.metric,
            tag.split,
            tag.points,
            _DRAWN[tag.basis],
            ", ".join(r.rule for r in tag.reasons),
        )
        for tag in explained.tags
    ]
    rules = dict.fromkeys(f"{reason.rule}: {reason.says}" for tag in explained.tags for reason in tag.reasons)
    more = [f"{explained.tags_left_out:,} more tags are not listed."] * bool(explained.tags_left_out)
    lines = [explained.experiment, *(f"  {name:<10}  {text}" for name, text in facts)]
    table = text_table(("tag", "metric", "split", "points", "drawn", "rules"), rows, left=(0, 1, 2, 4, 5))
    return "\n".join([*map(printable, lines), "", table, *more, "", *map(printable, rules)])


def _restarts(explained: Explanation) -> list[str]:
    restarts = explained.restarts
    if len(restarts) > _RESTARTS_LISTED:
        counts = Counter((one.says, one.rule) for one in restarts)
        return [f"{count:,} times. {says} [{rule}]" for (says, rule), count in counts.items()]
    return [f"At step {one.step:,}, replacing {one.replaced:,} points. {one.says} [{one.rule}]" for one in restarts]
