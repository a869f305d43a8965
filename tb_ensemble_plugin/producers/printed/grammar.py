"""What one printed line says: its counters, and its pairs of a name and a value.

    2025-06-15 16:01:11 INFO Epoch 3/10 [200/938] Val loss: 0.412 acc: 91.2%
    `-- time ---------'      `- epoch -' `- batch' `- val_loss --' `- val_accuracy

A wrong number is worse than none, so whatever may be prose or an announcement gives nothing.
"""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tb_ensemble_plugin.logs.masking import is_secret_name
from tb_ensemble_plugin.names.metrics import goal_of
from tb_ensemble_plugin.names.tags import SPLIT_WORDS as SPLITS_IN_TAGS
from tb_ensemble_plugin.names.tags import Split, parse_tag
from tb_ensemble_plugin.patterns import regex

# The fields that are no metrics. `BATCH` is also any count that has no word, as in a progress bar.
TIME, FOLD, EPOCH, EPOCHS, STEP, STEPS, BATCH, BATCHES = (
    f"#{word}" for word in ("time", "fold", "epoch", "epochs", "step", "steps", "batch", "batches")
)
SPLIT_WORDS: dict[str, Split] = {**SPLITS_IN_TAGS, "evaluating": "validation"}
PREFIXES: dict[Split, str] = {"train": "train", "validation": "val", "test": "test"}

Style = Literal["plain", "tqdm", "keras", "trainer", "booster"]
Span = tuple[int, int]


@dataclass(frozen=True)
class Wording:
    """What the lines of one `print` have in common."""

    fields: tuple[str, ...]
    split: Split | None = None
    """One that holds for the whole line, as in `Validation: loss 0.4`."""
    style: Style = "plain"
    ends_training: bool = False

    @property
    def metrics(self) -> list[str]:
        return [name for name in self.fields if name[0] != "#"]


class Line(NamedTuple):
    wording: Wording
    values: list[Span]
    """Where each of its fields stands."""
    names: list[Span]
    """Where the words stand that name them."""


_LONGEST_LINE, _LONGEST_NAME, _MOST_WORDS = 4000, 60, 4
_STAMP = regex(r"\d{4}[-/]\d\d[-/]\d\d[ T_]\d\d:\d\d:\d\d(?:[.,]\d{1,6})?")
_NOISE = regex(
    r"^.{0,120}?\b(INFO|DEBUG|WARN(ING)?|CRITICAL)\b"
    r"|\[\d+:\d\d(:\d\d)?(<[^,\]]*)?,[^,=\]]*/[^,=\]]*|\d+%\|\|"  # tqdm's times and rate, and its bar.
    r"|\b(\d\d[-/]\d\d )?\d+:\d\d:\d\d([.,]\d+)?|\b\d+[-/]\d+[-/]\d+\b"
    r"|(?<!\S)\S{1,300}\.(py|pth?|ckpt|h5|hdf5|keras|tar|bin|pkl|safetensors|png|jpg)\b\S*"
)
_COUNTER = regex(
    r"(?P<of>\b(?:after|at|for|in|on|of) (?:the )?)?(?<![\w/@-])(?:(?:train|training|current|cur)[_/])?"
    r"(?P<word>epochs?|ep|(?:global[_ ]?)?steps?|iter(?:ation)?s?|itr?|updates?|round|episodes?|(?:mini-?)?batch|fold)"
    r"(?:[_ ](?:num|no|idx|id|number)\b\.?)?(?P<split> ?\([a-z]+\))?['\"]?[\s:=#\[(_-]{0,12}['\"]?"
    r"(?P<count>\d{1,3}(?:,\d{3})+(?!\d)|\d+(?:\.\d+)?)(?![\w%]|\.\d)"
    r"(?:\]? *(?:/|of|out of) *\[? *(?P<total>\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?![\w]|\.\d))?",
    re.IGNORECASE,
)
_WORDS_OF_COUNTERS = (("epi", STEP), ("ep", EPOCH), ("fold", FOLD), ("batch", BATCH), ("mini", BATCH), ("", STEP))
_TOTALS = {EPOCH: EPOCHS, STEP: STEPS, BATCH: BATCHES}
# Counters with no word: `[3/25][50/938]`, `[1, 2000]`, a booster's `[7]` or `7:`, and a lone `50/938`.
_TWO_COUNTS = regex(r"^[\s|]*\[ *(\d+)(?:/ *(\d+))?(?:\] ?\[|,) *(\d+)(?:/ *(\d+))?\]")
_ROUND = regex(r"^[\s|]*(?:\[(\d+)\]\s+(?=[\w-]+(?:'s [\w@-]+)?: ?-?\d)|(\d+):\s+(?=learn: |test: ))")
_PROGRESS = regex(r"(?:^|(?<=[\[(|,]))[ |]*(\d+) ?/ *(\d+|Unknown)(?![\w/]|\.\d)")
_KERAS_BAR = regex(r"[\s|]*\d+/(\d+|Unknown) +(━|- \d+s|\d+s )")
_TRAINER = regex(r"\{'(loss|eval_\w+|train_runtime)': .*'epoch': [^,]*(, 'num_input_tokens_seen'.*)?\}")
_ENDS = regex(r"early[ _-]?stop(ping|ped)?( (triggered|at|after|on)\b|, best|[.!\s]*$)|\{'train_runtime'", re.I)

_NUMBER = regex(
    r"@[\d.]*\d(?::0?\.95)?|\b(?:top|class|model|task|client|net|layer) \d+(?![.\d])"  # These are parts of a name.
    r"|(?<![\w.])(?<![a-z]-)(?P<value>[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|(?:nan|inf)\b))"
    r"(?:/ ?\d+ \( ?(?P<percent>\d+(?:\.\d+)?) ?%\)| ?(?:%|db\b)"
    r"|(?P<other>(?:[.,/:]\d+| ?/ ?[\d.]+)+\w*|[a-z][\w/]*"
    r"| (?:[mu]?s|secs?|seconds|min(?:s|utes)?|[kmg]i?b)\b(?! loss))"
    r")?",
    re.IGNORECASE,
)
_BEFORE_A_VALUE = regex(
    r"(?P<name>(?:[\w@/.'~-]|:(?=0?\.95)| (?![ -]))*?[\w.])(?: ?\((?P<aside>[a-z]+|%)\))?['\"]?[\s~]*"
    r"(?P<sign>[:=]+|->|\b(?:is|was|of)\b:?)?\s*['\"]?"
    r"(?P<open>(?:tensor|tf\.Tensor|array|np\.float\d+)\(\[?|[\[(])? *\Z"
)
_DELIMITER = regex(r".*(?:[,|;\[\]{}\t\"<>*=]|:(?!0?\.95)|  | -+ |\. |\((?![a-z%]+\))|(?<![a-z%])\))", re.DOTALL)
_ANNOUNCES = regex(
    r"(?<![a-z])(best|sav(ed?|ing)|improv\w+|(de|in)creas\w+|prev(ious)?|load(ed|ing)|restor\w+|resum\w+|lowest|highest"
    r"|reached|reducing|initial|namespace|(?<!_)(final|new)(?!_))(?![a-z])"
)
_FILLER = frozenset(
    {"the", "a", "an", "on", "of", "for", "in", "at", "with", "and", "is", "set", "data", "dataset", "over", "this"}
    | {"avg", "avg.", "average", "mean", "current", "running", "finished", "completed", "complete", "done", "end"}
    | {"results", "result", "summary", "metrics", "stats", "epoch", "phase", "so", "far", "-"}
)
_IN_A_HEADING = _FILLER - {"finished", "completed", "complete", "done", "end"} | {
    *("start", "starting", "started", "begin", "beginning", "now", "time", "error", "m", "s", "model", "mode")
}
_NO_METRIC = regex(
    r"(?<![a-z])(time|eta|elapsed|took|secs?|mins?$|hrs?$|hours?|mem(ory)?|speed|duration|remaining|runtime"
    r"|second|size|v_num|patience|epochs?|steps|iters?|batch(es)?$|fold|rank|pid|gpu|seed|total$|data$)(?![a-z])"
)
_KNOWN_WITHOUT_A_SIGN = frozenset({"learning_rate", "grad_norm"})
_HINT = regex(r"ep|step|it|update|round|batch|fold|learn|early|lr$|.*loss")


@functools.lru_cache(maxsize=1 << 14)
def is_score(name: str) -> bool:
    return goal_of(parse_tag(name).metric) is not None


@functools.lru_cache(maxsize=1 << 16)
def _is_a_hint(word: str) -> bool:
    return word in SPLIT_WORDS or bool(_HINT.match(word)) or is_score(word)


def read_line(text: str) -> Line | None:
    lower = text.lower()
    if len(text) > _LONGEST_LINE or not ("%||" in text or any(map(_is_a_hint, re.findall(r"[a-z]+\d*", lower)))):
        return None
    if _ENDS.search(text) and not re.search(r"loss\W{1,3}\d", lower.replace("train_loss': ", "")):
        return Line(Wording((), ends_training=True), [], [])
    reader = _LineReader(text)
    reader.take_counters()
    return reader.line()


class _LineReader:
    def __init__(self, text: str) -> None:
        self._found: dict[str, Span] = {}
        self._names: list[Span] = []
        self._style: Style = "tqdm" if "%||" in text else "trainer" if _TRAINER.search(text) else "plain"
        if stamp := _STAMP.search(text, 0, 80):
            self._found[TIME] = stamp.span()
        # What has been dealt with is written over, so that every place in the line stays where it was.
        self._text = _NOISE.sub(lambda found: "|" * len(found[0]), _STAMP.sub(lambda found: "|" * len(found[0]), text))
        self._splits: list[Split] = []
        self._holds_for_the_line = False

    def _blank(self, begin: int, end: int, mark: str = "|") -> None:
        self._text = self._text[:begin] + mark * (end - begin) + self._text[end:]

    def _take(self, found: re.Match[str], **groups: int | str) -> None:
        for name, group in groups.items():
            if (found[group] or "").replace(",", "").replace(".", "").isdigit():
                self._found.setdefault(f"#{name}", found.span(group))

    def take_counters(self) -> None:
        if _KERAS_BAR.match(self._text):
            self._style = "keras"
        if found := _TWO_COUNTS.match(self._text):
            self._take(found, epoch=1, epochs=2, batch=3, batches=4)
            self._blank(*found.span())
        elif found := _ROUND.match(self._text):
            self._take(found, step=found.lastindex or 0)
            self._blank(*found.span())
            self._style = "booster"
        for found in _COUNTER.finditer(self._text):
            word = found["word"].lower()
            name = next(name for start, name in _WORDS_OF_COUNTERS if word.startswith(start))
            before = self._text[max(found.start() - 24, 0) : found.start()].lower()
            # `best epoch: 3` and `steps: 200` tell of something other than where the training is.
            is_of_now = not re.search(r"(best|last|max|total|num|per|start|next|since|from|every)\W{0,2}$", before)
            is_a_total = word[-1] == "s" and not found["total"] and self._found.keys() - {TIME}
            if (
                is_of_now
                and not is_a_total
                and name not in self._found
                and (name == EPOCH or "." not in found["count"])
            ):
                self._take(found, **{name[1:]: "count"} | ({_TOTALS[name][1:]: "total"} if name in _TOTALS else {}))
                self._names.append(found.span("word"))
            # In `Cost after iteration 100: 0.69`, the name comes before the counter and the value after it.
            self._blank(*found.span(), "~" if found["of"] else "|")
            if found["split"]:
                self._text = self._text[: found.start("split")] + found["split"] + self._text[found.end("split") :]
        if BATCH not in self._found and (found := _PROGRESS.search(self._text)):
            self._take(found, batch=1, batches=2)
            self._blank(*found.span())

    def line(self) -> Line | None:
        metrics, is_announcement = self._pairs()
        counters, splits = self._found.keys() - {TIME}, set(self._splits)
        if not (self._style == "booster" or any(map(is_score, metrics))):
            words = re.findall(r"[a-z]+", self._text.lower())
            said = [SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS]
            splits = set(said if "train" in said else said[:1])  # `Testing in eval mode` is one heading.
            metrics = {name: span for name, span in metrics.items() if parse_tag(name).metric == "learning_rate"}
            is_heading = all(word in SPLIT_WORDS or word in _IN_A_HEADING for word in words) and (counters or splits)
            has_a_total = EPOCHS in counters or (self._style == "tqdm" and BATCH in counters)
            is_of_a_fold = counters == {FOLD} and len(words) <= _MOST_WORDS
            if is_announcement or not (is_heading or has_a_total or is_of_a_fold or (counters and metrics)):
                return None
            self._holds_for_the_line = True
        fields = sorted((self._found | metrics).items(), key=lambda item: item[1])
        split = splits.pop() if len(splits) == 1 and self._holds_for_the_line else None
        return Line(
            Wording(tuple(name for name, _ in fields), split, self._style), [at for _, at in fields], self._names
        )

    def _pairs(self) -> tuple[dict[str, Span], bool]:
        """Also whether the line announces something, such as the best score so far."""
        metrics: dict[str, Span] = {}
        text, done = self._text, 0
        for number in (found for found in _NUMBER.finditer(text) if found["value"]):
            start, gap, done = done, text[done : number.start()], number.end()
            cut = _DELIMITER.match(
                re.sub(r"(?:tensor|tf\.Tensor|array|np\.float\d+)\(\[?$", "", gap).rstrip(" \t:=>-'\"[(")
            )
            lead = gap[: cut.end() if cut else 0].lower()
            named = _BEFORE_A_VALUE.match(gap, len(gap) - len(gap[len(lead) :].lstrip(" '\"~-")))
            phrase = gap[len(lead) :].lower()
            if _ANNOUNCES.search(lead) or (_ANNOUNCES.search(phrase) and not (metrics or "_" in phrase)):
                return metrics, True
            if said := [SPLIT_WORDS[word] for word in re.findall(r"[a-z_]+", lead) if word in SPLIT_WORDS]:
                self._splits.append(said[-1])
                self._holds_for_the_line |= not metrics
            is_one_of_a_list = named and named["open"] in ("[", "(") and text[done : done + 1] not in ")]"
            is_in_a_table = named and not named["sign"] and re.match(r" +[\d.]+( |$)", text[done:])
            if not named or number["other"] or is_one_of_a_list or is_in_a_table or _ANNOUNCES.search(phrase):
                continue
            if (name := self._name(named, is_first=not metrics)) and name not in metrics:
                metrics[name] = number.span("percent" if number["percent"] else "value")
                self._names.append((start + named.start("name"), start + named.end("name")))
        return metrics, bool(_ANNOUNCES.search(text[done:].lower()))

    def _name(self, named: re.Match[str], is_first: bool) -> str | None:
        spoken = [
            *named["name"].replace("'s ", "_").replace("~", " ").split(),
            *filter(str.isalpha, [named["aside"] or ""]),
        ]
        said = [SPLIT_WORDS[bare] for word in spoken if (bare := word.lower().rstrip(".")) in SPLIT_WORDS]
        words = [word for word in spoken if word.lower().rstrip(".") not in SPLIT_WORDS and word.lower() not in _FILLER]
        name = "_".join(words).strip("./'")
        name = name.lower() if len(spoken) > 1 or name.istitle() else name
        if self._style == "booster":
            return "_".join(spoken) if name not in ("total", "remaining") else None
        if not name or len(words) > _MOST_WORDS - (not named["sign"]) or len(name) > _LONGEST_NAME:
            return None
        if not is_score(name):
            is_known = parse_tag(name).metric in _KNOWN_WITHOUT_A_SIGN
            is_plain = named["sign"] in (":", "=") and len(words) <= 2 and name[0].isalpha()
            if not (is_known or is_plain) or _NO_METRIC.search(name.lower()) or is_secret_name(name):
                return None
            said = said or (
                self._splits if self._holds_for_the_line and not (is_known or parse_tag(name).split) else []
            )
            return f"{PREFIXES[said[-1]]}_{name}" if said else name
        if named["sign"] not in (":", "=") and not (is_score(words[-1]) or words[-1].isdigit()):
            return None
        # In `Val loss: 0.4 acc: 0.9`, the accuracy is of the same data.
        if own := said[-1] if said else parse_tag(name).split:
            self._splits.append(own)
            self._holds_for_the_line |= is_first and bool(said)
        has_its_split = not self._splits or (own and not said) or (not own and self._style in ("keras", "trainer"))
        return name if has_its_split else f"{PREFIXES[self._splits[-1]]}_{name}"
