"""Phases as text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tb_ensemble_plugin.export.rows import number, text_table
from tb_ensemble_plugin.export.text import printable
from tb_ensemble_plugin.wire.types.phases import LoggedPhase, RunPhases

_EVIDENCE = ("iterations", "evaluations", "loss", "largest_gradient", "message")


def phases_table(run: RunPhases) -> str:
    return "\n\n".join(_phase_text(run.run, phase) for phase in run.phases)


def _phase_text(run: str, phase: LoggedPhase) -> str:
    first, last = phase.first_step, phase.last_step
    span = None if first is None else f"from step {first:,}" if last is None else f"steps {first:,} to {last:,}"
    about = ", ".join(filter(None, [phase.backend, phase.dtype, span]))
    lines = [f"{run}: {phase.optimizer}" + f" ({about})" * bool(about)]
    if phase.source:
        lines.append(f"From {phase.source}.")
    if stop := phase.stop:
        facts = _facts(stop, _EVIDENCE)
        if stop.projected:
            facts = facts.replace("largest gradient", "largest projected gradient", 1)
        lines += [f"It {stop.outcome}. {stop.explanation}", stop.remedy or "", facts]
    lines += [_facts(phase, ("ranks", "batch_size", "effective_batch_size")), *phase.notes]
    text = "\n".join(printable(line) for line in lines if line)
    if not (settings := phase.settings):
        return text
    has_two_names = any(row.backend_name or row.remark for row in settings)
    width = 5 if has_two_names else 2 if phase.source else 3
    header = ("option", "value", "default, if changed", f"in {phase.backend}", "")[:width]
    rows = [
        (
            row.name,
            str(row.value),
            str(row.default) if row.changed else "",
            row.backend_name and f"{row.backend_name}={row.backend_value}",
            row.remark or "",
        )[: len(header)]
        for row in settings
    ]
    return f"{text}\n{text_table(header, rows, left=range(5))}"


def _facts(holder: Mapping[str, Any], names: tuple[str, ...]) -> str:
    known = [name for name in names if holder.get(name) is not None]
    return "; ".join(f"{name.replace('_', ' ')}: {number(holder[name])}" for name in known)
