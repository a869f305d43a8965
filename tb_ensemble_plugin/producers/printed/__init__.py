"""What a training printed, in a text file or in a notebook's outputs.

`grammar` reads one line, `lines` all of them, `trainings` parts them, `series` picks the points, and `as_table` gives
them steps. From there on, a printed log is a table.
"""

from __future__ import annotations

import re
from collections import Counter

from tb_ensemble_plugin.logs.model import About, EventLog
from tb_ensemble_plugin.logs.notebooks import outputs_in
from tb_ensemble_plugin.logs.tables.as_log import as_log, clock_in
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.names.metrics import REWARD
from tb_ensemble_plugin.names.tags import turn_in_a_row
from tb_ensemble_plugin.patterns import regex
from tb_ensemble_plugin.producers.boosters import Booster
from tb_ensemble_plugin.producers.hugging_face import HuggingFace
from tb_ensemble_plugin.producers.own_table import OwnTable
from tb_ensemble_plugin.producers.printed.as_table import Laid, laid_out
from tb_ensemble_plugin.producers.printed.grammar import EPOCH, STEP, TIME, is_score
from tb_ensemble_plugin.producers.printed.lines import Block, PrintedParser
from tb_ensemble_plugin.producers.printed.trainings import trainings_in
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.trace import Tag
from tb_ensemble_plugin.reading.training import Kind, Training
from tb_ensemble_plugin.runs.producer import Caveat, Clues, Exactness, Producer, TableRuns
from tb_ensemble_plugin.settings import Settings

_NOT_PRINTED = regex(r"^readme|^changelog|\.(csv|tsv|json|jsonl|ndjson|py|md|rst|sh|ya?ml|html|pkl|npy)$", re.I)
_A_SCORE = regex(
    r"(loss|acc|cost|err|reward|return|score|ppl|perplexity|f1|auc|iou|dice|map|psnr|mse|mae|bleu|learn:|损失|'s l[12])"
    r"[^\n]{0,40}?(\d\.\d|\d%|[:=] ?-?\d)"
)
_OF_A_LOOP = regex(r"epoch|step|iter|episode|round|batch|loss|\d[\]:]\t|%\||损失")
_OF_ANY_PROGRAM = regex(r"(.*_)?(errors?|err|score|match|success|map|ap|returns?)")
_LINES_EXPLAINED, _FEWEST_MISSED = 4, 10


class _Rounded(Producer):
    def wrote(self, clues: Clues) -> bool:
        return False

    def caveat_on(self, tag: Tag, kind: Kind, training: Training) -> Caveat | None:
        return Caveat("Values from printed lines were rounded in print.")


class PrintedLines(_Rounded, OwnTable):
    name = "a loop, as it printed"
    exactness = Exactness.PRINTED
    step_is = "what the lines count, or the epoch where they count nothing else"

    def wrote_table(self, file: TableFile) -> bool:
        if _NOT_PRINTED.search(file.basename) or file.beginning.startswith("#!") or "\0" in file.beginning[:256]:
            return False
        return (self.is_named_for_its_file(file) or _is_worth_reading(file.sample)) and bool(self._read(file)[0])

    def is_named_for_its_file(self, file: TableFile) -> bool:
        return file.basename.endswith(".ipynb")

    def counts_from_one(self, facts: Facts, last: int) -> bool:
        return facts.stated.planned_epochs is not None

    def lacking_in(self, file: TableFile) -> str | None:
        return None

    def expected_of(self, file: TableFile) -> str | None:
        runs, blocks = file.remembered.get(PrintedLines, ({}, []))
        losses = (len(block.lines) for block in blocks if any("loss" in name for name in block.wording.metrics))
        is_missed = not runs and sum(losses) >= _FEWEST_MISSED
        return "its lines with a loss have no epoch or step that counts them" if is_missed else None

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        return self._read(file)[0]

    def _read(self, file: TableFile) -> tuple[TableRuns, list[Block]]:
        if PrintedLines not in file.remembered:
            blocks, cells = (
                _in_notebook(file) if self.is_named_for_its_file(file) else (file.by_lines(PrintedParser), [])
            )
            found = [
                (training.fold, _log(file, laid, training.blocks))
                for training in trainings_in(blocks, cells)
                if (laid := laid_out(training.blocks)) and _is_a_training(laid)
            ]
            file.remembered[PrintedLines] = (
                dict(zip(_names([fold for fold, _ in found]), [(log,) for _, log in found], strict=True)),
                blocks,
            )
        read: tuple[TableRuns, list[Block]] = file.remembered[PrintedLines]
        return read


class PrintedByTheTrainer(_Rounded, HuggingFace):
    name = "Hugging Face's Trainer, as it printed"
    step_is = "one update of the weights where it drew its bar, and otherwise one line"

    def wrote_table(self, file: TableFile) -> bool:
        return False


class PrintedByABooster(_Rounded, Booster):
    name = "a booster, as it printed"


PRODUCERS = (PrintedLines(), PrintedByTheTrainer(), PrintedByABooster())


def _is_worth_reading(text: str) -> bool:
    lower = text.lower()
    return bool(_OF_A_LOOP.search(lower) and _A_SCORE.search(lower))


def _in_notebook(file: TableFile) -> tuple[list[Block], list[int]]:
    parser, cells = PrintedParser(), []
    for text in outputs_in(file.content()):
        if _is_worth_reading(text) or "fold" in text.lower():
            cells.append(parser.count)
            parser.add(text + "\n")
    return parser.result("", False), cells


def _names(folds: list[int | None]) -> list[str]:
    """`fold_1`, or `fit_1` for trainings that nothing tells apart. A second round of folds is `fit_2/fold_1`."""
    if len(folds) == 1:
        return [""]
    uses, seen = Counter(folds), Counter[int | None]()
    has_rounds = any(count > 1 for fold, count in uses.items() if fold is not None)
    names = []
    for fold in folds:
        seen[fold] += 1
        names.append(f"fit_{seen[fold]}" if fold is None else f"fit_{seen[fold]}/" * has_rounds + f"fold_{fold}")
    return names


def _is_a_training(laid: Laid) -> bool:
    """A server may print `step 3 errors: 2`, too."""
    for one in laid.series:
        metric, has_epochs = one.key[0], EPOCH in laid.table.numbers
        is_counted = len(set(one.counts[:1000].tolist())) > 1 or (
            has_epochs and (laid.planned_epochs or len(one.counts) > 2)
        )
        is_measured = bool((one.values[:1000] % 1 != 0).any()) or REWARD.search(metric)
        is_telling = is_score(one.tag) and (
            has_epochs or one.key[1] != "train" or not _OF_ANY_PROGRAM.fullmatch(metric)
        )
        if is_counted and is_measured and (is_telling or one.block.wording.style == "booster"):
            return True
    return False


def _log(file: TableFile, laid: Laid, blocks: list[Block]) -> EventLog:
    table, styles = laid.table, {one.block.wording.style for one in laid.series}
    tags = {name: table.numbers[name] for name in sorted(table.numbers, key=turn_in_a_row) if name[0] != "#"}
    producer: type[Producer] = PrintedByABooster if styles == {"booster"} else PrintedLines
    if "trainer" in styles:
        tags = {f"eval/{name[5:]}" if name.startswith("eval_") else f"train/{name}": own for name, own in tags.items()}
        tags["train/epoch"], producer = table.numbers[EPOCH], PrintedByTheTrainer
    elif EPOCH in table.numbers:
        tags["epoch"] = table.numbers[EPOCH]
    last = max(one.lines[-1] for one in laid.series)
    ends = (block.lines[-1] for block in blocks if block.wording.ends_training)
    taken: dict[str, list[str]] = {}
    for one in laid.series:
        taken.setdefault(one.block.example, []).append(f"`{one.tag}`")
    about = About(
        planned_epochs=laid.planned_epochs,
        planned_steps=laid.planned_steps,
        ended="finished" if max(ends, default=-_FEWEST_MISSED) > last - _FEWEST_MISSED else None,
        is_rounded=True,
        notes=tuple(
            f"Lines like `{example}` in {file.basename} give {', '.join(own)}."
            for example, own in list(taken.items())[:_LINES_EXPLAINED]
        ),
    )
    steps = table.numbers[STEP].values
    return as_log(file.file, table, steps, tags, clock_in(table, TIME), producer.name, about)
