"""What the stages ask about the framework that wrote a run. `tb_ensemble_plugin/producers/` has the answers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

from tb_ensemble_plugin.logs.model import EventLog, Folder, Points
from tb_ensemble_plugin.logs.pickles import Thing, items_of
from tb_ensemble_plugin.logs.storage import File
from tb_ensemble_plugin.logs.tables.table_file import TableFile
from tb_ensemble_plugin.names.hparams import Hparams
from tb_ensemble_plugin.names.tags import Split, TagName, parse_tag
from tb_ensemble_plugin.reading.facts import Facts
from tb_ensemble_plugin.reading.reading import Reading
from tb_ensemble_plugin.reading.stated_in_hparams import stated_in
from tb_ensemble_plugin.reading.statements import NOTHING_STATED, Statements
from tb_ensemble_plugin.reading.timeline import Habits, Timeline
from tb_ensemble_plugin.reading.trace import Tag
from tb_ensemble_plugin.reading.training import Kind, Training
from tb_ensemble_plugin.reasons import Reason
from tb_ensemble_plugin.settings import Settings

_ARGUMENTS = ("args", "config", "cfg", "opt", "hparams", "hyper_parameters", "train_args")

TableRuns = Mapping[str, tuple[EventLog, ...]]
"""Each run's logs, oldest first, by what its name adds to the table's. That is nothing if the table holds one run."""


@dataclass(frozen=True)
class Clues:
    """What a framework is recognised by."""

    tags: frozenset[str]
    """Those of scalars, of texts and of other plugins."""
    places: frozenset[str]
    """The experiment's folders, as in `Trace.place`."""
    path: str
    """The experiment's name without its digits, such as `logs/version_`."""
    has_sessions: bool
    """Whether a file holds a meta graph and a SessionLog.START."""
    table_by: str | None = None
    """The name of the producer that wrote its table."""


@dataclass(frozen=True)
class SettingsFile:
    """A YAML or JSON file of hyperparameters."""

    file: File
    separator: str = "."
    """Between the names of nested settings."""
    unwrap: Callable[[Mapping[str, Any]], dict[str, Any]] = dict
    """From what the file holds to the settings."""


class Exactness(IntEnum):
    """Of several logs of one training, the event files are shown, and otherwise the first in this order."""

    TRACKER = 1
    FRAMEWORK = 2
    TABLE = 3
    PRINTED = 4


@dataclass(frozen=True)
class Role:
    """A folder's part in its experiment."""

    folder: Folder
    experiment: str
    place: str = ""
    """What tells it from the experiment's other folders. The same folder of another rank has the same place."""
    split: Split | None = None
    rank: int | None = None
    key: str | None = None
    """What completes its tag, where a writer makes a folder for each line of a chart."""


class Caveat(NamedTuple):
    """What a person must know before trusting a series' means."""

    says: str
    is_sample: bool = False
    """Whether the points are a few single batches out of many."""


class Position(NamedTuple):
    """Where in its training a checkpoint was saved, as far as its contents say."""

    step: int | None = None
    epoch: int | None = None
    scores: Mapping[str, float] = {}


def attributes_of(value: Any) -> Mapping[str, Any]:
    """The entries of a pickled dict, or the attributes of a pickled object such as argparse's."""
    return items_of(value) or (items_of(value.state) if isinstance(value, Thing) else {})


class Producer:
    """A framework overrides what it does in its own way. This class itself stands for a hand-written loop."""

    name: ClassVar[str] = "a loop of your own"
    is_guess: ClassVar[bool] = False
    """Whether other logs may look like its own. It is then asked after all that are sure."""

    # Folders. Every producer is asked, since what wrote a run is known only once its folders are together.

    def role_of(self, folder: Folder, runs: Mapping[str, Folder]) -> Role | None:
        """The folder's part in an experiment, if this framework made it for one."""
        return None

    def parent_of(self, experiment: str) -> str | None:
        """The search that an experiment of this name would be a part of."""
        return None

    settings_names: ClassVar[Mapping[str, str]] = {}
    """The files in which it saves a run's settings, each with its `SettingsFile.separator`."""

    def settings_files(self, folder: Folder, folders: Mapping[str, Folder]) -> list[SettingsFile]:
        """Those that belong to the logs in `folder`."""
        names = self.settings_names.items()
        return [SettingsFile(folder.files[name], separator) for name, separator in names if name in folder.files]

    def statements(self, folders: Sequence[Folder], hparams: Hparams) -> Statements:
        """What it wrote down of a training in these folders. It beats what the hyperparameters' names suggest."""
        return NOTHING_STATED

    def stated_in_checkpoint(self, saved: Mapping[str, Any]) -> Statements:
        """The same, from the dict that was given to `torch.save`. A loop may put its arguments and best score there."""
        arguments = next((own for key in _ARGUMENTS if (own := attributes_of(saved.get(key)))), {})
        plain = {name: value for name, value in arguments.items() if isinstance(value, str | int | float)}
        bests = ((name, value) for name, value in saved.items() if "best" in name.lower() and isinstance(value, float))
        return replace(stated_in(plain), best_scores=tuple(bests))

    def position_in_checkpoint(self, saved: Mapping[str, Any]) -> Position:
        """Which evaluation its weights are of."""
        scores = {
            name: value for name, value in saved.items() if isinstance(value, float) and "best" not in name.lower()
        }
        epoch = saved.get("epoch")
        return Position(epoch=epoch if isinstance(epoch, int) and epoch >= 0 else None, scores=scores)

    # Tables. Every producer is asked whether it wrote one, and the first that did is asked the rest.

    def wrote_table(self, file: TableFile) -> bool:
        """Judged by its name and its first few kilobytes."""
        return False

    def lacking_in(self, file: TableFile) -> str | None:
        """Why it is no log, completing "It ..."."""
        return None

    def expected_of(self, file: TableFile) -> str | None:
        """The same, but only for a file that a user would expect to be read. Others are passed over in silence."""
        return None

    def folder_of_table(self, file: TableFile) -> str:
        return file.file.name.rpartition("/")[0] or "."

    exactness: ClassVar[Exactness] = Exactness.FRAMEWORK
    names_its_runs: ClassVar[bool] = False
    """Whether the keys of `runs_in_table` name its runs within their folder, with no need of the file's name."""

    def is_named_for_its_file(self, file: TableFile) -> bool:
        """Even as its folder's only log."""
        return False

    saves_its_table_again: ClassVar[bool] = False
    """Whether one run leaves several tables, among which `current_tables` chooses."""

    def current_tables(self, files: Sequence[TableFile]) -> Sequence[TableFile]:
        return files

    def runs_in_table(self, file: TableFile, settings: Settings) -> TableRuns:
        """Raises Unreadable."""
        return {}

    # Tags.

    def wrote(self, clues: Clues) -> bool:
        return False

    def name_of(self, tag: str, tags: Collection[str]) -> TagName:
        return parse_tag(tag)

    def is_placeholder(self, tag: str, points: Points) -> bool:
        return False

    def adjusted(self, timeline: Timeline) -> Timeline:
        """The timeline with what names alone cannot tell, such as a tag that serves two splits."""
        return timeline

    own_metrics: ClassVar[tuple[str, ...]] = ()
    """Patterns for the metrics that its users judge by, the most telling first."""
    settings_texts: ClassVar[Mapping[str, str]] = {}
    """The tags under which it logs its settings as JSON, each with a prefix for their names."""
    iteration_tag: ClassVar[str | None] = None
    """A scalar that counts the rounds of a search."""

    # Steps and epochs.

    step_is: ClassVar[str | None] = None
    """Completes "A step is ..."."""
    habits: ClassVar[Habits] = Habits()
    checkpoints_count_from: ClassVar[int | None] = None
    """What the names of its checkpoints call the first epoch."""

    def reading(self, facts: Facts) -> Reading | None:
        """What it proposes, beside the general evidence. `reading.SOURCES` says how far that is trusted."""
        return None

    # Values.

    losses_may_rise: ClassVar[bool] = False
    """Whether they do in a good training, as an agent's do when its rewards grow."""

    def kind_of(self, tag: Tag, training: Training) -> tuple[Kind, Reason] | None:
        return None

    def caveat_on(self, tag: Tag, kind: Kind, training: Training) -> Caveat | None:
        return None


HAND_WRITTEN = Producer()
