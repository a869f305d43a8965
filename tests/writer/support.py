import json
import os
import subprocess
import sys
from pathlib import Path

import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.analysis import Analyst
from tb_ensemble_plugin.settings import Settings
from tb_ensemble_plugin.wire.curves import View, curves

ROOT = Path(__file__).resolve().parents[2]
_HANG_SECONDS = 900


def python(*arguments, cwd=ROOT, check=True, **environment):
    """Runs a script or `-c` code in a process of its own."""
    env = {**os.environ, "PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1", "MPLBACKEND": "Agg", **environment}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=_HANG_SECONDS)
    assert not check or done.returncode == 0, done.stderr[-3000:]
    return done


def printed_json(*arguments, **environment):
    return json.loads(python(*arguments, **environment).stdout.splitlines()[-1])


def series(logdir, tag):
    [found] = [one for one in tbe.load(logdir).epochs(tag) if "#" not in one.run]
    return found


def means(logdir, tag):
    return [epoch.mean for epoch in series(logdir, tag).epochs]


def analysis_of(logdir):
    analyst = Analyst(logdir)
    return analyst.analyse(analyst.reader.refresh(), Settings.of(None, None))


def drawn(logdir):
    """What the tab draws of the latest training: each metric and split's values by epoch."""
    analysis = analysis_of(logdir)
    [name] = [name for name in analysis.experiments if "#" not in name]
    runs = {metric: curves(analysis, metric, [name], View())["runs"] for metric in analysis.experiments[name].by_metric}
    found = [(metric, curve) for metric, [run] in runs.items() for curve in run["curves"]]
    return {(metric, curve["split"]): dict(zip(curve["epoch"], curve["value"], strict=True)) for metric, curve in found}


def model_in(logdir, *arguments, **keywords):
    with tbe.Writer(logdir) as writer:
        writer.add_ensemble(*arguments, **keywords)
    found = tbe.load(logdir).ensembles()
    assert found.problems == ()
    assert found[0].to_svg().startswith("<svg")
    return found[0]
