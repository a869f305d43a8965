"""What a comparison found, in words: whether the best two groups differ, and which setting mattered."""

from __future__ import annotations

from tb_ensemble_plugin.compare.noise import ENOUGH_RUNS
from tb_ensemble_plugin.export.rows import text_table
from tb_ensemble_plugin.export.text import printable
from tb_ensemble_plugin.wire.types.comparison import Comparison, Sweep

_MOST_SWEEPS = 3


def findings(board: Comparison) -> list[str]:
    """Paragraphs for a terminal."""
    noise = "\n".join(map(printable, noise_sentences(board)))
    return [noise] * bool(noise) + [_sweep_text(sweep) for sweep in board.sweeps[:_MOST_SWEEPS]]


def noise_sentences(board: Comparison) -> list[str]:
    noise, rows = board.noise, {row.group: row for row in board.folded}
    if noise is None or not board.groups:
        return []
    first, second = (rows[name] for name in noise.groups)
    both, smaller = f"{first.group} and {second.group}", min(first, second, key=lambda row: row.n)
    if noise.verdict == "real":
        said = f"{first.group} beats {second.group} by more than noise"
    elif noise.verdict == "no_spread":
        said = f"The noise of {both} is unknown: their repeats show no spread at all"
    elif smaller.n < ENOUGH_RUNS:
        said = f"There are too few runs to tell {both} apart; repeat {smaller.group} with other seeds"
    else:
        said = f"The difference between {both} is within noise"
    sentences = [f"{said}."]
    if None not in (noise.difference, noise.low, noise.high, noise.p):
        test = "paired t-test over the folds" if noise.paired else "Welch's t-test"
        interval = f"95% interval {noise.low:+.3g} to {noise.high:+.3g}"
        sentences.append(f"First minus second: {noise.difference:+.3g} ({interval}; {test}, p = {noise.p:.2g}).")
    for row in (row for row in (first, second) if row.diverged):
        left_out = f", and its mean leaves out the {row.failed} with no finite value" * bool(row.failed)
        sentences.append(f"But {row.diverged} of {row.n + row.failed} runs of {row.group} diverged{left_out}.")
    return sentences


def sweep_table(sweep: Sweep) -> tuple[list[str], list[list[str | None]]]:
    rows: list[list[str | None]] = [
        [" + ".join(one.names), f"{one.share:.0%}", f"{one.p:.2g}", "yes" if one.clear else "no"]
        for one in sweep.effects
        if one.share is not None
    ]
    if rows:
        rows += [[" + ".join(one.names), None, None, None] for one in sweep.effects if one.share is None]
        rows += [["(seed noise)", f"{noise:.0%}", "", ""]] if (noise := sweep.seed_noise) is not None else []
    return ["setting", "explains", "p", "beyond chance"], rows


def sweep_title(sweep: Sweep) -> str:
    return f"Which setting mattered, in {len(sweep.experiments):,} runs"


def _sweep_text(sweep: Sweep) -> str:
    header, rows = sweep_table(sweep)
    table = [text_table(header, rows)] if rows else []
    return "\n".join([sweep_title(sweep), *table, *map(printable, sweep.notes)])
