"""A phase in words: its settings under both names, and what is odd or missing about them."""

from __future__ import annotations

import contextlib

from tb_ensemble_plugin.optimizers import horovod, lbfgs
from tb_ensemble_plugin.optimizers.model import Phase, Setting
from tb_ensemble_plugin.record import Record


class PhaseSetting(Record):
    """One setting. `changed` is None where the default is not known."""

    name: str
    value: Setting
    default: Setting
    changed: bool | None
    backend_name: str | None
    backend_value: Setting
    remark: str | None


def rows_of(phase: Phase) -> list[PhaseSetting]:
    names: dict[str, str] = {}
    remarks: dict[str, str] = {}
    for family in (lbfgs, horovod):
        if phase.optimizer == family.NAME:
            names = family.BACKEND_NAMES.get(phase.backend or "", {})
            remarks = family.REMARKS.get(phase.backend or "", {})
    if phase.optimizer == lbfgs.NAME and lbfgs.is_bare(phase.options):
        names = {name: name for name in phase.backend_options} | names
        remarks = remarks | dict.fromkeys(("maxiter", "maxfun"), "Limits one step() call.")
    return [
        PhaseSetting(
            name,
            value,
            phase.defaults.get(name),
            value != phase.defaults[name] if name in phase.defaults else None,
            names.get(name),
            phase.backend_options.get(names.get(name, "")),
            remarks.get(name),
        )
        for name, value in phase.options.items()
    ]


def effective_batch_size(phase: Phase) -> int | None:
    passes = phase.options.get("backward_passes_per_step", 1)
    known = phase.batch_size and phase.ranks and type(passes) is int
    return (phase.batch_size or 0) * (phase.ranks or 0) * int(passes or 0) if known else None


def notes_on(phase: Phase) -> list[str]:
    if phase.source:
        is_saved = phase.backend == "torch"
        return ["These are the values when it was saved, so a schedule may have changed lr."] * is_saved
    notes = []
    if phase.optimizer == lbfgs.NAME and phase.backend and not lbfgs.is_bare(phase.options):
        with contextlib.suppress(TypeError, ValueError):
            meant = lbfgs.LBFGSOptions(**phase.options).for_backend(phase.backend)  # type: ignore[arg-type]
            notes += [
                f"The optimizer was really given {name}={given}, where these options mean {meant[name]}."
                for name, given in phase.backend_options.items()
                if name in meant and given != meant[name]
            ]
    if phase.optimizer == horovod.NAME and effective_batch_size(phase) is None:
        notes.append("The effective batch size is unknown: give add_optimizer ranks= and batch_size=.")
    if not phase.options:
        notes.append("Its settings were not logged: give add_optimizer the optimizer itself, or settings=.")
    return notes
