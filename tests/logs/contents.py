from tb_ensemble_plugin.logs.reader import Reader


def points_in(snapshot):
    """(step, value) by file and tag."""
    return {
        (log.file.name, tag): list(zip(points.steps.tolist(), points.values.tolist(), strict=True))
        for folder in snapshot.folders.values()
        for log in folder.logs
        for tag, points in log.scalars.items()
    }


def steps_in(snapshot):
    return [step for points in points_in(snapshot).values() for step, _ in points]


def messages(snapshot):
    return [f"{problem.path}: {problem.message}" for problem in snapshot.problems]


def read(path):
    return Reader(path).refresh()
