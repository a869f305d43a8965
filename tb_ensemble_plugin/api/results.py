"""What a `Logdir` answers with. Each result holds the command's JSON, prints as its table, and makes a DataFrame."""

from __future__ import annotations

import abc
import copy
import marshal
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from tb_ensemble_plugin.api.record import with_attributes
from tb_ensemble_plugin.export import leaderboard, scalars, series
from tb_ensemble_plugin.export.rows import csv_table, text_table
from tb_ensemble_plugin.wire.columns import Json, column
from tb_ensemble_plugin.wire.series import series_json
from tb_ensemble_plugin.wire.types.members import Worth

if TYPE_CHECKING:
    from tb_ensemble_plugin.api.records.comparison import Comparison as _Comparison
    from tb_ensemble_plugin.api.records.explanation import Explanation as _Explanation
    from tb_ensemble_plugin.api.records.members import Worth as _Worth
    from tb_ensemble_plugin.api.records.models import Ensemble as _Ensemble
    from tb_ensemble_plugin.api.records.phases import RunPhases as _RunPhases
    from tb_ensemble_plugin.api.records.series import Series as _Series
    from tb_ensemble_plugin.architecture.model import Ensemble
    from tb_ensemble_plugin.curves.aggregate.series import Series
    from tb_ensemble_plugin.logs.model import Problem
    from tb_ensemble_plugin.optimizers.model import RunPhases
    from tb_ensemble_plugin.wire.types import comparison as wire_comparison
    from tb_ensemble_plugin.wire.types.explanation import Explanation
else:
    _Comparison = _Ensemble = _Explanation = _RunPhases = _Series = _Worth = object

_MOST_DIAGRAMS = 3
_ITEMS_AT_ONCE = 32


class Result(abc.ABC):
    """The keys of its JSON are its attributes."""

    _columns: Sequence[str] = ()

    @abc.abstractmethod
    def to_dict(self) -> Json:
        """The JSON that the command prints."""

    @abc.abstractmethod
    def _rows(self) -> Iterable[Json]: ...

    @abc.abstractmethod
    def __str__(self) -> str: ...

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from tb_ensemble_plugin.export import notebook

        problems = (f"{one.path}: {one.message}" for one in vars(self).get("problems", ()))
        return notebook.framed(self._html() + notebook.paragraphs(problems))

    def _html(self) -> str:
        from tb_ensemble_plugin.export.notebook import records_table

        return self._pictures([self]) + records_table(self._columns, self._rows())

    @classmethod
    def _pictures(cls, results: Sequence[Any]) -> str:
        """Of several results of this kind."""
        return ""

    @cached_property
    def _record(self) -> Any:
        return with_attributes(self.to_dict())

    if not TYPE_CHECKING:  # A type checker takes the attributes from the records, and so notices a wrong name.

        def __getattr__(self, name):
            if name.startswith("_") or name not in self._record:
                raise AttributeError(f"this result has no {name!r}")
            return self._record[name]

    def to_csv(self) -> str:
        return csv_table(self._columns, self._rows())

    def to_pandas(self) -> Any:
        return _pandas().DataFrame(list(self._rows()), columns=list(self._columns))


Item = TypeVar("Item", bound=Result)


class Results(Result, Sequence[Item], Generic[Item]):
    """A list of results, with the problems met on the way."""

    def __init__(self, key: str, items: Sequence[Item], columns: Sequence[str], problems: Iterable[Problem]) -> None:
        self._key, self._items, self._columns = key, items, columns
        self.problems = tuple(dict.fromkeys(problems))

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | Sequence[Item]:
        return self._items[index]

    def to_dict(self) -> Json:
        return {
            self._key: [item.to_dict() for item in self._items],
            "problems": [asdict(each) for each in self.problems],
        }

    def _rows(self) -> Iterator[Json]:
        return (row for item in self._items for row in item._rows())

    def __str__(self) -> str:
        return "\n\n".join(map(str, self._items))

    def _text_pieces(self) -> Iterator[str]:
        """An item at a time, so that a sweep's output is never all in memory."""
        for item in self._items[:-1]:
            yield f"{item}\n\n"
        yield "".join(map(str, self._items[-1:])).removesuffix("\n") + "\n"

    def _json_pieces(self) -> Iterator[str]:
        from tb_ensemble_plugin.export.json_text import json_text

        yield f'{{"{self._key}":['
        for first in range(0, len(self._items), _ITEMS_AT_ONCE):
            texts = [json_text(item.to_dict()) for item in self._items[first : first + _ITEMS_AT_ONCE]]
            yield "," * bool(first) + ",".join(texts)
        yield "]," + json_text({"problems": [asdict(each) for each in self.problems]})[1:] + "\n"

    def _html(self) -> str:
        return (self._items[0]._pictures(self._items) if self._items else "") + super()._html()


class EnsembleResult(Result, _Ensemble):
    _columns = ("run", "member", "layer", "type", "units", "filters", "activation", "output_shape", "params")

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble

    def to_dict(self) -> Json:
        from tb_ensemble_plugin.wire.models import ensemble_json

        return dict(ensemble_json(self._ensemble))

    def _rows(self) -> Iterator[Json]:
        def leaves(layers: list[Json], path: str) -> Iterator[Json]:
            for layer in layers:
                inner = layer.get("layers") or []
                yield from (
                    leaves(inner, f"{path}{layer['name']}/") if inner else [{**layer, "layer": path + layer["name"]}]
                )

        whole = self.to_dict()
        owners: list[Json] = [*whole["members"], {"name": None, "layers": whole["layers"]}]
        for owner in owners:
            yield from ({**leaf, "run": whole["run"], "member": owner["name"]} for leaf in leaves(owner["layers"], ""))

    def __str__(self) -> str:
        from tb_ensemble_plugin.export.ensemble_table import ensemble_table

        return ensemble_table(self._ensemble).rstrip("\n")

    def to_svg(self) -> str:
        from tb_ensemble_plugin.export.diagram import ensemble_svg

        return ensemble_svg(self._ensemble)

    _repr_svg_ = to_svg

    @classmethod
    def _pictures(cls, results: Sequence[EnsembleResult]) -> str:
        return "".join(f"<div>{one.to_svg()}</div>" for one in results[:_MOST_DIAGRAMS])


class SeriesResult(Result, _Series):
    _columns = (*series.SERIES_FIELDS, *series.EPOCH_FIELDS)

    def __init__(self, one: Series) -> None:
        self._series = one

    def to_dict(self) -> Json:
        return dict(series_json(self._series))

    def _rows(self) -> Iterator[Json]:
        return series.series_rows([self._series])

    def __str__(self) -> str:
        return series.series_table(self._series)

    @classmethod
    def _pictures(cls, results: Sequence[SeriesResult]) -> str:
        from tb_ensemble_plugin.export.notebook import series_pictures

        return series_pictures([one._series for one in results])


class MembersResult(Result, _Worth):
    _columns = (
        "run",
        "name",
        "weight",
        "params",
        "alone",
        "without",
        "adds",
        "log_loss",
        "calibration_error",
        "fitted_weight",
    )

    def __init__(self, document: Worth) -> None:
        self._document = document

    def to_dict(self) -> Json:
        return copy.deepcopy(dict(self._document))

    def _rows(self) -> Iterator[Json]:
        weights = blend["weights"] if (blend := self._document["blend"]) else None
        for index, member in enumerate(self._document["members"]):
            yield {**member, "run": self._document["run"], "fitted_weight": weights and weights[index]}

    def __str__(self) -> str:
        from tb_ensemble_plugin.export.members import members_table

        return members_table(self._document)


class PhasesResult(Result, _RunPhases):
    _columns = ("run", "optimizer", "backend", "first_step", "last_step", "stop_reason")

    def __init__(self, run: RunPhases) -> None:
        self._run = run

    def to_dict(self) -> Json:
        from tb_ensemble_plugin.wire.phases import run_phases

        return dict(run_phases(self._run))

    def _rows(self) -> Iterator[Json]:
        return ({"run": self._run.run, **phase} for phase in self.to_dict()["phases"])

    def __str__(self) -> str:
        from tb_ensemble_plugin.export.optimizers import phases_table
        from tb_ensemble_plugin.wire.phases import run_phases

        return phases_table(run_phases(self._run))


class Comparison(Result, _Comparison):
    def __init__(self, board: wire_comparison.Comparison, folded: bool, problems: Iterable[Problem]) -> None:
        self._board, self._folded = board, folded
        self._columns = leaderboard.folded_fields(board) if folded else leaderboard.row_fields(board)
        self.problems = tuple(dict.fromkeys(problems))

    def __len__(self) -> int:
        return len(self._board["rows"])

    def to_dict(self) -> Json:
        return {**_copied(self._board), "problems": [asdict(each) for each in self.problems]}

    def _rows(self) -> list[Json]:
        return leaderboard.flat_rows(self._board["folded"] if self._folded else self._board["rows"])

    def __str__(self) -> str:
        return (leaderboard.groups_text if self._folded else leaderboard.leaderboard_table)(self._board)

    def _html(self) -> str:
        from tb_ensemble_plugin.export.notebook import comparison_html

        return comparison_html(self._board, self._folded)


class ExplanationResult(Result, _Explanation):
    _columns = ("experiment", "run", "tag", "metric", "split", "goal", "kind", "basis", "points")

    def __init__(self, explained: Explanation) -> None:
        self._explained = explained

    def to_dict(self) -> Json:
        return _copied(self._explained)

    def _rows(self) -> Iterator[Json]:
        return ({"experiment": self._explained["experiment"], **tag} for tag in self._explained["tags"])

    def __str__(self) -> str:
        from tb_ensemble_plugin.export.explanation import explanation_text

        return explanation_text(self._explained)


class Scalars(Result):
    """Every point as it was logged, also those that a restart replaced."""

    _columns = ("run", "tag", "points")

    def __init__(self, logged: Sequence[scalars.Logged], problems: Iterable[Problem]) -> None:
        self._logged, self.problems = logged, tuple(dict.fromkeys(problems))

    def __len__(self) -> int:
        return sum(row["points"] for row in self._rows())

    def to_dict(self) -> Json:
        names = {"step": "steps", "wall_time": "wall_times", "value": "values"}
        listed = [
            {"run": one.run, "tag": one.tag, **{key: column(one.column(name)) for key, name in names.items()}}
            for one in self._logged
        ]
        return {"series": listed, "problems": [asdict(each) for each in self.problems]}

    def _rows(self) -> list[Json]:
        return [
            {"run": run, "tag": tag, "points": sum(len(p.steps) for p in files)} for run, tag, files in self._logged
        ]

    def _csv_pieces(self) -> Iterator[str]:
        return scalars.scalars_csv(self._logged)

    def to_csv(self) -> str:
        return "".join(self._csv_pieces())

    def to_pandas(self) -> Any:
        return scalars.scalars_frame(self._logged, _pandas())

    def __str__(self) -> str:
        return text_table(self._columns, [list(row.values()) for row in self._rows()], left=(0, 1))


def _copied(document: Any) -> Json:
    """Whoever asks for the JSON may change it. This is ten times as fast as `copy.deepcopy`."""
    copied: Json = marshal.loads(marshal.dumps(document))
    return copied


def _pandas() -> Any:
    try:
        import pandas
    except ImportError:
        raise ImportError("to_pandas needs pandas: pip install pandas") from None
    return pandas
