"""What `Logdir.blend` answers with."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from tb_ensemble_plugin.analysis.members import Applied
from tb_ensemble_plugin.api.results import RecordResult
from tb_ensemble_plugin.export.files import write_whole
from tb_ensemble_plugin.export.members import blend_text
from tb_ensemble_plugin.predictions.results import Blend
from tb_ensemble_plugin.wire.columns import Json

if TYPE_CHECKING:
    _Blend = Blend
else:
    _Blend = object


class BlendResult(RecordResult, _Blend):
    """Its rows are the submission's. Its attributes are those of `blend` in the JSON of `members`."""

    def __init__(self, applied: Applied) -> None:
        self._applied, self._table = applied, applied.submission.ids | applied.submission.predictions
        self._columns = list(self._table)
        self.members, self.notes, self.problems = list(applied.members), list(applied.notes), applied.problems

    @property
    def predictions(self) -> NDArray[Any]:
        """A row for each example, with no ids."""
        return self._applied.submission.values

    def write(self, path: str | os.PathLike[str]) -> None:
        """As `.npy`, `.npz` or `.parquet` if the name says so, and else as CSV."""
        write_whole(path, self._applied.submission.to_bytes(os.fspath(path)))

    def to_dict(self) -> Json:
        problems = [asdict(one) for one in self.problems]
        return {**super().to_dict(), "members": list(self.members), "notes": list(self.notes), "problems": problems}

    def to_csv(self) -> str:
        return self._applied.submission.to_bytes(".csv").decode()

    def _build(self) -> Blend:
        return self._applied.blend

    def _rows(self) -> Iterator[Json]:
        cells = zip(*(column.tolist() for column in self._table.values()), strict=True)
        return (dict(zip(self._columns, row, strict=True)) for row in cells)

    def __str__(self) -> str:
        return blend_text(self._applied)
