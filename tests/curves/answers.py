import tb_ensemble_plugin as tbe
from tb_ensemble_plugin.analysis import Analyst
from tb_ensemble_plugin.curves.settings import Settings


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
