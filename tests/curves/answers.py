import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.analysis import Analyst
from tb_ensemble_plugin.settings import Settings


def analysis_of(folder, **settings):
    analyst = Analyst(folder)
    return analyst.analyse(analyst.reader.refresh(), Settings.of(**settings))


def experiment_in(folder, **settings):
    [experiment] = analysis_of(folder, **settings).experiments.values()
    return experiment


def column(folder, tag, name="count", run=None, **settings):
    """One field of one series, by epoch."""
    [series] = [each for each in tbe.load(folder, **settings).epochs(tag) if run in (None, each.run)]
    return {epoch.epoch: epoch[name] for epoch in series.epochs}


def curves_in(folder, metric="loss", finest=False, **settings):
    """The one experiment's curves, by split."""
    analysis = analysis_of(folder, **settings)
    [experiment] = analysis.experiments.values()
    return analysis.curves(experiment, metric, finest)


def rows(folder, *fields, metric=None, **settings):
    """The leaderboard, best first: each row's name and these fields."""
    board = tbe.load(folder, **settings).compare(metric)
    return [(row.experiment, *(row[field] for field in fields)) for row in board.rows]
