"""What a `Logdir` answers with. Each result holds the command's JSON, prints as its table, and makes a DataFrame."""

from __future__ import annotations

import abc
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from tb_ensemble_plugin.export import scalars, series
from tb_ensemble_plugin.export.json_text import json_pieces, json_text
from tb_ensemble_plugin.export.names import titled
from tb_ensemble_plugin.export.rows import csv_table, text_table
from tb_ensemble_plugin.export.series_text import series_text
from tb_ensemble_plugin.record import Named, Record
from tb_ensemble_plugin.wire.columns import Json, column
from tb_ensemble_plugin.wire.series import epochs_json, series_json

if TYPE_CHECKING:
    from tb_ensemble_plugin.architecture.model import Ensemble
    from tb_ensemble_plugin.curves.series import Series
    from tb_ensemble_plugin.logs.model import Problem
    from tb_ensemble_plugin.optimizers.model import RunPhases
    from tb_ensemble_plugin.predictions.results import Worth as _Worth

    # A result hands on the fields of its record. To a type checker it is one, so that a wrong name is noticed.
    from tb_ensemble_plugin.wire.types.explanation import Explanation as _Explanation
    from tb_ensemble_plugin.wire.types.models import Ensemble as _Ensemble
    from tb_ensemble_plugin.wire.types.phases import RunPhases as _RunPhases
    from tb_ensemble_plugin.wire.types.series import Series as _Series
else:
    _Ensemble = _Explanation = _RunPhases = _Series = _Worth = object

_MOST_DIAGRAMS = 3
_ITEMS_AT_ONCE = 32


class Result(abc.ABC):
    _columns: Sequence[str] = ()
    _root = "."
    """What its text calls the top of the logdir."""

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

    def to_csv(self) -> str:
        return csv_table(self._columns, self._rows())

    def to_markdown(self) -> str:
        from tb_ensemble_plugin.export import markdown

        rows = list(self._rows())
        return markdown.table({name: [row.get(name) for row in rows] for name in self._columns})

    def to_pandas(self) -> Any:
        return _pandas().DataFrame(list(self._rows()), columns=list(self._columns))


class RecordResult(Result):
    """A result that is one record, whose fields are its attributes."""

    @abc.abstractmethod
    def _build(self) -> Record:
        """Printing a result does not keep its record, so that a sweep's epochs are never all in memory."""

    @cached_property
    def _record(self) -> Record:
        return self._build()

    def to_dict(self) -> Json:
        return self._build().to_dict()

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._record]

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name.startswith("_") or name not in self._record:
                raise AttributeError(f"this result has no {name!r}")
            return self._record[name]


Item = TypeVar("Item", bound=RecordResult)


class Results(Result, Sequence[Item], Generic[Item]):
    """A list of results, with the problems met on the way."""

    def __init__(
        self, key: str, items: Sequence[Item], columns: Sequence[str], problems: Iterable[Problem], root: str
    ) -> None:
        self._key, self._items, self._columns, self._root = key, items, columns, root
        for item in items:
            item._root = root
        self.problems = tuple(dict.fromkeys(problems))
        setattr(self, key, items)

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
        shares = (self._items[first : first + _ITEMS_AT_ONCE] for first in range(0, len(self), _ITEMS_AT_ONCE))
        texts = (json_text([item.to_dict() for item in share])[1:-1] for share in shares)
        return json_pieces(self._key, texts, self.problems)

    def _html(self) -> str:
        return (self._items[0]._pictures(self._items) if self._items else "") + super()._html()


class EnsembleResult(RecordResult, _Ensemble):
    _columns = ("run", "member", "layer", "type", "units", "filters", "activation", "output_shape", "params")

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble

    def _build(self) -> _Ensemble:
        from tb_ensemble_plugin.wire.models import ensemble_json

        return ensemble_json(self._ensemble)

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

        return ensemble_table(replace(self._ensemble, run=titled(self._ensemble.run, self._root))).rstrip("\n")

    def to_svg(self) -> str:
        from tb_ensemble_plugin.export.diagram import ensemble_svg

        return ensemble_svg(self._ensemble)

    _repr_svg_ = to_svg

    @classmethod
    def _pictures(cls, results: Sequence[EnsembleResult]) -> str:
        return "".join(f"<div>{one.to_svg()}</div>" for one in results[:_MOST_DIAGRAMS])


class SeriesResult(RecordResult, _Series):
    _columns = (*series.SERIES_FIELDS, *series.EPOCH_FIELDS)

    def __init__(self, one: Series) -> None:
        self._series = one

    def _build(self) -> _Series:
        return series_json(self._series)

    def to_dict(self) -> Json:
        return vars(series_json(self._series, with_epochs=False)) | {"epochs": epochs_json(self._series)}

    def _rows(self) -> Iterator[Json]:
        return series.series_rows([self._series])

    def __str__(self) -> str:
        return "\n\n".join(series_text([self._series], self._root))

    @classmethod
    def _pictures(cls, results: Sequence[SeriesResult]) -> str:
        from tb_ensemble_plugin.export.notebook import series_pictures

        return series_pictures([one._series for one in results])


class SeriesResults(Results[SeriesResult]):
    """A run's tags without epochs share a table, and what was said of one tag is not said again of the next."""

    def __str__(self) -> str:
        return "".join(self._text_pieces()).removesuffix("\n")

    def _text_pieces(self) -> Iterator[str]:
        for place, text in enumerate(series_text([one._series for one in self._items], self._root)):
            yield "\n" * bool(place) + text + "\n"


class MembersResult(RecordResult, _Worth):
    _columns: Sequence[str] = (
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
        "coefficient",
        "blend_without",
        "suspect",
    )
    _of_examples = ("run", "id", "label", "predicted", "loss", "entropy", "disagreement")

    def __init__(self, document: _Worth, lists_examples: bool = False) -> None:
        self._document, self._lists_examples = document, lists_examples
        self._columns = self._of_examples if lists_examples else self._columns

    def _build(self) -> _Worth:
        return self._document

    def _rows(self) -> Iterator[Json]:
        run, blend = self._document.run, self._document.blend
        if self._lists_examples:
            yield from ({**one, "run": run} for one in self._document.hardest)
            return
        for index, member in enumerate(self._document.members):
            fitted = {"fitted_weight": blend.weights[index], "coefficient": blend.coefficients[index]} if blend else {}
            yield {**member, "run": run, **fitted}

    def __str__(self) -> str:
        from tb_ensemble_plugin.export.members import members_table

        return members_table(replace(self._document, run=titled(self._document.run, self._root)), self._lists_examples)


class PhasesResult(RecordResult, _RunPhases):
    _columns = ("run", "optimizer", "backend", "first_step", "last_step", "stop_reason")

    def __init__(self, run: RunPhases) -> None:
        self._run = run

    def _build(self) -> _RunPhases:
        from tb_ensemble_plugin.wire.phases import run_phases

        return run_phases(self._run)

    def _rows(self) -> Iterator[Json]:
        return ({"run": self._run.run, **phase} for phase in self._build().phases)

    def __str__(self) -> str:
        from tb_ensemble_plugin.export.optimizers import phases_table

        return phases_table(replace(self._build(), run=titled(self._run.run, self._root)))


class ExplanationResult(RecordResult, _Explanation):
    _columns = ("experiment", "run", "tag", "metric", "split", "goal", "kind", "basis", "points")

    def __init__(self, explained: _Explanation) -> None:
        self._explained = explained

    def _build(self) -> _Explanation:
        return self._explained

    def _rows(self) -> Iterator[Json]:
        return ({"experiment": self._explained.experiment, **tag} for tag in self._explained.tags)

    def __str__(self) -> str:
        from tb_ensemble_plugin.export.explanation import explanation_text

        return explanation_text(replace(self._explained, experiment=titled(self._explained.experiment, self._root)))


class Scalars(Result):
    """Every point as it was logged, also those that a restart replaced."""

    _columns = ("run", "tag", "points")

    def __init__(self, logged: Sequence[scalars.Logged], problems: Iterable[Problem]) -> None:
        self._logged, self.problems = logged, tuple(dict.fromkeys(problems))

    def __len__(self) -> int:
        return sum(row["points"] for row in self._rows())

    @cached_property
    def series(self) -> list[Named[Any]]:
        return list(map(Named, self.to_dict()["series"]))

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


def _pandas() -> Any:
    try:
        import pandas
    except ImportError:
        raise ImportError("to_pandas needs pandas: pip install pandas") from None
    return pandas
