"""A training loop as people write them, which knows the true epoch of every point that it logs."""

import itertools
import math
import random
from collections import defaultdict
from dataclasses import dataclass, field

from tests.events import Clock, Log, float32

COUNTERS = ("global", "global", "global", "batch_index", "epoch_index")
VALIDATIONS = (None, "last_step", "next_step", "index", "index_from_1", "own_counter", "own_batches", "batch_index")
MARKERS = (None, None, None, "row_after", "row_before", "at_start", "at_end", "after_validation", "summary", "fraction")


class Job:
    """The processes that log into one folder, with their open files."""

    def __init__(self, folder, seed=0, ranks=1):
        self.folder, self.rng, self.clock, self.ranks = folder, random.Random(seed), Clock(), ranks
        self._ids = itertools.count(100)
        self.new_process()

    def new_process(self, purge_step=None):
        self.clock.now += 600
        self._processes = [(next(self._ids), itertools.count()) for _ in range(self.ranks)]
        self.new_files(purge_step)

    def new_files(self, purge_step=None):
        self._logs, self._purge_step = {}, purge_step

    def open(self, run, rank=0):
        if (run, rank) not in self._logs:
            pid, files = self._processes[rank]
            self._logs[run, rank] = Log(self.folder / run, self.clock, self._purge_step, f"{pid}.{next(files)}")
        return self._logs[run, rank]


@dataclass
class Loop:
    lengths: list
    log_every: int = 1
    first_step: int = 0
    counter: str = "global"
    validation: str | None = "next_step"
    validation_batches: int = 3
    validation_folder: bool = False
    validations_per_epoch: int = 1
    marker: str | None = None
    marker_base: int = 0
    marker_at_index: bool = False
    extras: bool = False
    stop_short: int = 0
    """How many batches of the last epoch never run."""
    crashes: list = field(default_factory=list)
    """Each is the number of batches done when it died, and the number done at the checkpoint it went on from."""
    purge: bool = False
    counts_afresh: bool = False
    validate_every: int = 1
    """In epochs."""
    learning: tuple | None = None
    """How far along its learning curve the model is at the start and at the end. Without it, the losses are noise."""
    steps_before: int = 0
    """Those of earlier trainings on the same counter."""
    prefix: str = ""

    @staticmethod
    def drawn(rng: random.Random):
        epochs, length = rng.randint(2, 7), rng.randint(4, 24)
        even = rng.random() < 0.6
        loop = Loop(
            lengths=[length if even else rng.randint(max(length // 2, 3), length + 4) for _ in range(epochs)],
            log_every=rng.choice((1, 1, 1, 1, 2, 3, 5, 10, 30)),
            first_step=rng.randint(0, 1),
            counter=rng.choice(COUNTERS),
            validation=rng.choice(VALIDATIONS),
            validation_batches=rng.randint(2, 5),
            validation_folder=rng.random() < 0.3,
            marker=rng.choice(MARKERS),
            marker_base=rng.randint(0, 1),
            marker_at_index=rng.random() < 0.3,
            extras=rng.random() < 0.5,
            purge=rng.random() < 0.5,
        )
        if loop.counter != "global":  # Such loops count within the epoch, and log something in each.
            loop.log_every = 1 if loop.counter == "epoch_index" else min(loop.log_every, min(loop.lengths) // 2)
            loop.marker = None if loop.marker == "fraction" else loop.marker
            loop.validation = "index" if loop.validation in ("last_step", "next_step") else loop.validation
        sparse = loop.log_every > min(loop.lengths)
        if sparse:  # Logged once in about every epoch, batches could not be told from epochs' own figures.
            loop.log_every, loop.lengths = 3 * max(loop.lengths) // 2 + 1, loop.lengths * 4
        if loop.marker == "fraction" or sparse:
            loop.marker_base = 0  # With no row in the first epoch, nothing could show a count from 1.
        if loop.marker and loop.validation in ("last_step", "next_step", "own_counter", "own_batches"):
            dense = loop.log_every == 1 or loop.marker not in ("row_after", "row_before", "fraction")
            loop.validations_per_epoch = rng.choice((1, 1, 2)) if dense else 1
        if rng.random() < 0.3:
            loop.stop_short = rng.randint(1, loop.lengths[-1] - 1)
        if loop.counter == "global" and not sparse and rng.random() < 0.4:
            loop._draw_crashes(rng)
        return loop

    def _draw_crashes(self, rng):
        ends, total = self.ends, sum(self.lengths) - self.stop_short
        at_epoch_ends = rng.random() < 0.7
        self.counts_afresh = at_epoch_ends and self.marker in ("row_after", "at_start") and rng.random() < 0.4
        self.counts_afresh &= self.log_every == 1 and not self.marker_at_index
        since = 0
        for _ in range(rng.randint(1, 2)):
            # Each attempt gets far enough to log something.
            checkpoints = [
                done for done in (ends if at_epoch_ends else range(total)) if since < done < total - 2 * self.log_every
            ]
            if checkpoints:
                earliest, since = since + 2 * self.log_every, rng.choice(checkpoints)
                self.crashes.append((min(rng.randint(max(since, earliest), max(since, earliest) + 30), total), since))
        # A resume that logs every step of the first attempt again, and does not say so, is a second training to all.
        if self.crashes and not self.purge and self.crashes[0][1] + self.first_step <= self.log_every * self.first_step:
            self.crashes = []

    @property
    def ends(self):
        return [sum(self.lengths[: epoch + 1]) for epoch in range(len(self.lengths))]

    @property
    def runs(self):
        """The folders of training and of validation."""
        return ("train", "val") if self.validation_folder else (".", ".")

    def run(self, folder, seed=0):
        return self.run_in(Job(folder, seed))

    def run_in(self, job):
        """Logs the loop, and returns the values of the surviving timeline by (run, tag) and epoch."""
        kept, begin = [], 0
        for died, checkpoint in [*self.crashes, (sum(self.lengths) - self.stop_short, None)]:
            if begin:
                job.new_process(begin * (not self.counts_afresh) + self.first_step if self.purge else None)
            kept = [point for point in kept if point[0] <= begin] + self._attempt(job, begin, died)
            begin = checkpoint
        truth = defaultdict(lambda: defaultdict(list))
        for _, key, epoch, value in kept:
            truth[key][epoch].append(value)
        return truth

    def _value(self, rng, tag, done):
        if self.learning is None or "loss" not in tag:
            return rng.random()
        start, end = self.learning
        progress = start + (end - start) * done / sum(self.lengths)
        return (0.3 + 2 * math.exp(-5 * progress)) * math.exp(rng.gauss(0, 0.06))

    def _attempt(self, job, begin, end):
        runs, points, ends = self.runs, [], self.ends
        origin = begin if self.counts_afresh else -self.steps_before
        for run in dict.fromkeys(runs):
            job.open(run)

        def log(run, tag, step, ranks=1):
            for rank in range(ranks):
                value = float32(self._value(job.rng, tag, done))
                job.open(run, rank).scalar(self.prefix + tag, value, step)
                points.append((done + 1, (run, self.prefix + tag), epoch, value))

        def mark(when, step):
            if self.marker == when:
                once = when not in ("row_after", "row_before")
                number = epoch + self.marker_base
                job.open(runs[0]).scalar("epoch", number, number if once and self.marker_at_index else step)

        for done in range(begin, end):
            epoch = sum(done >= each for each in ends)
            length = self.lengths[epoch]
            batch = done - (ends[epoch] - length)
            index = {"global": done - origin, "batch_index": batch, "epoch_index": epoch}[self.counter]
            step = index + self.first_step
            if batch == 0:
                mark("at_start", step)
            if step % self.log_every == 0:
                mark("row_before", step)
                if self.extras:
                    log(runs[0], "lr", step)
                log(runs[0], "train/loss", step, job.ranks)
                if self.extras:
                    log(runs[0], "train/grad_norm", step)
                mark("row_after", step)
                if self.marker == "fraction":
                    job.open(runs[0]).scalar("epoch", epoch + (batch + self.first_step) / length, step)
            last = batch == length - 1
            if last:
                mark("at_end", step)
                if self.marker == "summary":
                    log(runs[0], "train/epoch_loss", epoch + self.marker_base if self.marker_at_index else step)
            is_due = last or (self.validations_per_epoch == 2 and batch == length // 2 - 1)
            if self.validation and is_due and (epoch + 1) % self.validate_every == 0:
                turn = epoch * self.validations_per_epoch + (last and self.validations_per_epoch - 1)
                batches = range(self.validation_batches)
                for at in {
                    "last_step": [step],
                    "next_step": [step + 1],
                    "index": [epoch],
                    "index_from_1": [epoch + 1],
                    "own_counter": [turn],
                    "own_batches": [turn * self.validation_batches + each for each in batches],
                    "batch_index": batches,
                }[self.validation]:
                    log(runs[1], "loss" if self.validation_folder else "val/loss", at)
            if last:
                mark("after_validation", step)
        return points
