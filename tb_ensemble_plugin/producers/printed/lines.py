"""From printed text to numbers, sorted by the wording of their lines.

A log repeats a few wordings a million times. So lines are grouped by their shape, which is what remains when every
number is written 0. Only one line of each shape is parsed, and a regular expression made from it reads the others.
"""

from __future__ import annotations

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tb_ensemble_plugin.logs.tables.model import Floats, Rows
from tb_ensemble_plugin.logs.unreadable import at_most
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.producers.printed.grammar import TIME, Line, Wording, read_line

_MOST_WORDINGS = 5000
_WORTH_A_PATTERN = 8
_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_RUNS = regex(rb"(?<=0)0+|(?<= {2}) +")
# Each is applied only to text that holds its first item.
_CLEANING = (
    ("\x1b", regex(r"\x1b\[[\d;?]*[A-Za-z]"), ""),
    ("\xa0", regex("\xa0"), " "),
    ("\b", regex("\b+"), "\n"),
    ("━", regex("━+"), "━"),
    ("=]", regex(r"\[[=>.]{5,}\]"), "━"),
    ("..]", regex(r"\[[=>.]{5,}\]"), "━"),
    ("%|", regex(r"%\|[^|\n]{0,400}\|"), "%||"),
    # What is printed while a bar shows goes on in the bar's line.
    ("%|", regex(r"(\[\d+:\d\d[:<][^\]\n]{0,400}\]) *(?=[^\n ])"), "\\1\n"),
)


# A large share of all training logs is printed in Chinese.
_IN_ENGLISH = {
    "训练集?": "train",
    "验证集?": "val",
    "测试集?": "test",
    "平均": "mean",
    "损失值?": "loss",
    "准确率": "accuracy",
    "学习率": "lr",
    "最[佳优好]": "best",
    "保存": "saving",
    "轮次": "epoch",
}
_PUNCTUATION = {"\N{FULLWIDTH COLON}": ":", "\N{FULLWIDTH COMMA}": ","}


class Block(NamedTuple):
    """The lines of one wording."""

    wording: Wording
    lines: Rows
    """Their numbers, ascending. Each state of a progress bar counts as a line."""
    values: Floats
    """A row for each of the wording's fields."""
    example: str
    """One of them, with nothing but what was taken from it."""

    def column(self, field: str) -> Floats:
        values: Floats = self.values[self.wording.fields.index(field)]
        return values

    def where(self, chosen: NDArray[np.bool_] | Rows | slice) -> Block:
        return self._replace(lines=self.lines[chosen], values=self.values[:, chosen])


class _Shapes(dict[bytes, int]):
    """Numbers the shapes. Lines that differ only in the widths of their numbers and gaps get the same."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}

    def __missing__(self, zeroed: bytes) -> int:
        return self.setdefault(zeroed, self._numbers.setdefault(_RUNS.sub(b"", zeroed), len(self._numbers)))


class PrintedParser:
    def __init__(self) -> None:
        self.count = 0
        """Of the lines so far."""
        self._pieces: dict[Wording, list[Block]] = {}
        self._latest = b""

    def add(self, lines: str) -> None:
        text = _cleaned(lines)
        zeroed = text.encode(errors="replace").translate(_ZEROS)
        own, self._latest = text.split("\n")[:-1], (self._latest + zeroed[-8192:])[-8192:]
        shapes = np.fromiter(map(_Shapes().__getitem__, zeroed.split(b"\n")), np.int64, len(own))
        order = shapes.argsort(kind="stable")
        ends = [*(np.flatnonzero(np.diff(shapes[order])) + 1).tolist(), len(own)]
        for begin, end in zip([0, *ends], ends, strict=False):
            if first := read_line(own[order[begin]]):
                at = order[begin:end]
                for block in _blocks(first, [own[index] for index in at.tolist()], at + self.count):
                    self._pieces.setdefault(block.wording, []).append(block)
        self.count += len(own)
        at_most(len(self._pieces), _MOST_WORDINGS, "kinds of line with numbers")

    def result(self, rest: str, is_growing: bool) -> list[Block]:
        for pieces in self._pieces.values():
            pieces[:] = [_joined(pieces)]
        blocks = {wording: block for wording, [block] in self._pieces.items()}
        # A line that is cut in its last number still parses. It is whole if earlier lines end just as it does.
        ending = re.search(rb"([^0.]{0,12}[0.]*0\.?)?\Z", rest[-80:].encode(errors="replace").translate(_ZEROS))
        if rest.strip() and ending and (not ending[0] or self._latest.count(ending[0] + b"\n") > is_growing):
            last = PrintedParser()
            last.count = self.count
            last.add(rest + "\n")
            for block in last.result("", False):
                blocks[block.wording] = _joined([*filter(None, [blocks.get(block.wording)]), block])
        return sorted(blocks.values(), key=lambda block: block.lines[0])


def _cleaned(text: str) -> str:
    for mark, pattern, replacement in _CLEANING:
        text = pattern.sub(replacement, text) if mark in text else text
    if not text.isascii() and re.search("损失|准确率", text):
        for chinese, word in _IN_ENGLISH.items():
            text = re.sub(f" ?{chinese} ?", f" {word} ", text)
        text = text.translate(str.maketrans(_PUNCTUATION))
    return text


def _joined(pieces: Sequence[Block]) -> Block:
    if len(pieces) == 1:
        return pieces[0]
    lines, values = np.concatenate([one.lines for one in pieces]), np.hstack([one.values for one in pieces])
    return (
        min(pieces, key=lambda one: one.lines[0])
        ._replace(lines=lines, values=values)
        .where(lines.argsort(kind="stable"))
    )


def _blocks(first: Line, texts: list[str], lines: Rows) -> Iterator[Block]:
    """`texts` have one shape, and `first` is what the first of them says."""
    pattern = _pattern(first, texts[0]) if len(texts) >= _WORTH_A_PATTERN else None
    if pattern and len(found := pattern.findall("\n".join(texts))) == len(texts):
        columns = list(zip(*found, strict=True)) if pattern.groups > 1 else [found]
        fields = [columns[pattern.groupindex[f"v{index}"] - 1] for index in range(len(first.values))]
        in_names = [columns[number - 1] for name, number in pattern.groupindex.items() if name[0] == "n"]
        if all(len(set(column)) == 1 for column in in_names):
            yield _block(first, texts[0], lines, fields)
            return
        # `top1` and `top5` have one shape.
        alike: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, digits in enumerate(zip(*in_names, strict=True)):
            alike[digits].append(index)
        for own in alike.values():
            if line := read_line(texts[own[0]]):
                yield from _blocks(line, [texts[index] for index in own], lines[own])
        return
    for index, text in enumerate(texts):
        if line := read_line(text) if index else first:
            yield _block(line, text, lines[index : index + 1], [[text[begin:end]] for begin, end in line.values])


def _pattern(line: Line, text: str) -> re.Pattern[str]:
    """Has a group `vN` for each field, and `nN` for each number within a name."""
    groups = {span: f"v{index}" for index, span in enumerate(line.values)}
    for digits in (found for span in line.names for found in re.compile("[0-9]+").finditer(text, *span)):
        groups[digits.span()] = f"n{digits.start()}"

    def loosened(piece: str) -> str:
        parts = re.split("([0-9]+| +)", piece)
        return "".join(
            re.escape(one) if not at % 2 else " +" if " " in one else "[0-9]+" for at, one in enumerate(parts)
        )

    pieces, done = [], 0
    for (begin, end), name in sorted(groups.items()):
        pieces += [loosened(text[done:begin]), f"(?P<{name}>{loosened(text[begin:end])})"]
        done = end
    return re.compile(f"^{''.join(pieces)}{loosened(text[done:])}$", re.MULTILINE)


def _block(line: Line, text: str, lines: Rows, fields: Sequence[Sequence[str]]) -> Block:
    values = np.empty((len(fields), len(lines)))
    for row, name, cells in zip(values, line.wording.fields, fields, strict=True):
        if name == TIME:
            row[:] = _seconds(cells)
        else:
            plain = (cell.replace(",", "") for cell in cells) if "," in cells[0] else cells
            row[:] = np.fromiter(map(float, plain), np.float64, len(cells))
    return Block(line.wording, lines, values, _taken_from(text, line))


def _seconds(stamps: Sequence[str]) -> Floats | float:
    """They are taken to be in this machine's time zone."""
    with contextlib.suppress(ValueError, OverflowError, OSError):
        times = np.array("\n".join(stamps).translate(str.maketrans("/,_", "-.T")).split("\n"), "datetime64[us]")
        first: datetime = times[0].item()
        seconds: Floats = (times - times[0]).astype(np.int64) / 1e6 + first.timestamp()
        return seconds
    return np.nan


def _taken_from(text: str, line: Line) -> str:
    """Only names and numbers leave the file."""
    pieces, done = [], 0
    for begin, end in sorted([*line.values, *line.names]):
        between = text[done:begin]
        pieces += [" … " if re.search(r"[^\W_]", between) or len(between) > 12 else between, text[begin:end]]
        done = end
    return " ".join("".join([*pieces, " …" if re.search(r"[^\W_]", text[done:]) else text[done : done + 2]]).split())[
        :300
    ]
