"""The routes. None takes a path, so none can reach beyond what the reader found in the logdir."""

from __future__ import annotations

import gzip
import math
import time
from collections.abc import Callable, Mapping
from typing import Any

from werkzeug.wrappers import Request, Response

from tb_ensemble_plugin.analysis import Analysis
from tb_ensemble_plugin.analysis.highlights import highlights
from tb_ensemble_plugin.analysis.members import HARDEST_KEPT, HARDEST_SHOWN
from tb_ensemble_plugin.api import queries
from tb_ensemble_plugin.compare.where import Condition, conditions_of
from tb_ensemble_plugin.errors import NotFound
from tb_ensemble_plugin.export.ensemble_detail import ensemble_detail
from tb_ensemble_plugin.export.json_text import json_text
from tb_ensemble_plugin.export.report import bundle
from tb_ensemble_plugin.names.metrics import Goal
from tb_ensemble_plugin.names.tags import SPLITS
from tb_ensemble_plugin.plugin.follower import Follower, State
from tb_ensemble_plugin.plugin.parameters import BadRequest, Parameters, as_bad_request
from tb_ensemble_plugin.predictions.methods import check_method
from tb_ensemble_plugin.predictions.metrics import check_name
from tb_ensemble_plugin.wire import members, overview
from tb_ensemble_plugin.wire.batches import batches
from tb_ensemble_plugin.wire.columns import Json
from tb_ensemble_plugin.wire.curves import Role, View, curves
from tb_ensemble_plugin.wire.explanation import explanation
from tb_ensemble_plugin.wire.phases import stated_json
from tb_ensemble_plugin.wire.standings import standings, sweeps
from tb_ensemble_plugin.wire.types.curves import Batches, Curves
from tb_ensemble_plugin.wire.types.explanation import Explanation
from tb_ensemble_plugin.wire.types.overview import Progress, Status

MAX_BATCH_POINTS = 100_000
_PROGRAMS_WAIT_SECONDS = 60
_TAB_WAITS_SECONDS = 0.4
_ASKED_AT_EACH_UPDATE = ("internal/overview", "internal/curves", "internal/standings", "internal/batches")

Answer = Callable[[Analysis, Parameters], Mapping[str, object]]


def _iteration(given: Parameters) -> int | None:
    return given.integer("iteration", 0, 10**9)


def _moment(given: Parameters) -> int | None:
    return given.integer("moment", 0, 10**9)


def _asked(given: Parameters) -> members.Asked:
    with as_bad_request():
        check_name(metric := given.text("metric"))
        check_method(method := given.text("method"))
    return members.Asked(given.required("name"), metric, tuple(given.each("member")) or None, method)


def _goal(given: Parameters) -> Goal | None:
    return given.choice("goal", ("min", "max"))


def _where(given: Parameters) -> list[Condition]:
    with as_bad_request():
        return conditions_of(given.each("where"))


def _compare(analysis: Analysis, given: Parameters) -> Json:
    asked = given.text("metric"), given.globs("run"), _goal(given)
    return queries.compare(analysis, *asked, group_by=given.each("group_by"), where=_where(given)).to_dict()


def _curves(analysis: Analysis, given: Parameters) -> Curves:
    smoothing = given.number("smoothing", 0)
    if not 0 <= smoothing < 1:
        raise BadRequest("smoothing must be at least 0 and below 1")
    roles: tuple[Role, ...] = ("main", "rank", "replaced")
    view = View(
        given.choice("axis", ("epoch", "step", "time")) or "epoch",
        given.integer("limit", 16, MAX_BATCH_POINTS) or View.limit,
        given.number("from", -math.inf),
        given.number("to", math.inf),
        smoothing,
        tuple(role for role in roles if role == "main" or role in given.each("with")),
        tuple(given.each("counter")[:1]),
    )
    had = {int(stamp) for stamp in given.each("had") if stamp.isdecimal() and len(stamp) < 20}
    return curves(analysis, given.required("metric"), given.each("run"), view, had)


def _batches(analysis: Analysis, given: Parameters) -> Batches:
    low, high = given.number("from", -math.inf), given.number("to", math.inf)
    limit = given.integer("limit", 8, MAX_BATCH_POINTS) or 2000
    return batches(analysis, given.required("id"), given.text("axis") == "step", low, high, limit)


def _explanation(analysis: Analysis, given: Parameters) -> Explanation:
    experiment = analysis.experiments.get(given.required("run"))
    if experiment is None or not experiment.by_metric:
        raise NotFound("there is no run of this name with scalars")
    return explanation(analysis, experiment)


_PUBLIC: dict[str, Answer] = {
    "summary": lambda analysis, given: queries.ensembles(analysis, given.globs("run"), _iteration(given)).to_dict(),
    "epochs": lambda analysis, given: queries.epochs(analysis, given.glob("tag"), given.globs("run")).to_dict(),
    "compare": _compare,
    "explain": lambda analysis, given: queries.explain(analysis, given.globs("run")).to_dict(),
}
_INTERNAL: dict[str, Answer] = {
    "internal/curves": _curves,
    "internal/standings": lambda analysis, given: standings(
        analysis, given.text("metric"), _goal(given), given.each("also"), given.choice("on", SPLITS)
    ),
    "internal/sweeps": lambda analysis, given: sweeps(
        analysis, given.text("metric"), _goal(given), _where(given), given.choice("on", SPLITS)
    ),
    "internal/highlights": lambda analysis, _: highlights(analysis),
    "internal/optimizers": lambda analysis, _: stated_json(analysis),
    "internal/explanation": _explanation,
    "internal/batches": _batches,
    "internal/ensemble": lambda analysis, given: ensemble_detail(
        analysis.ensemble(given.required("run"), _iteration(given))
    ),
    "internal/member_history": lambda analysis, given: members.history(analysis, _asked(given)),
    "internal/member_progress": lambda analysis, given: members.progress(analysis, _asked(given)),
    "internal/member_worth": lambda analysis, given: members.worth(
        analysis, _asked(given), _moment(given), given.integer("hardest", 0, HARDEST_KEPT) or HARDEST_SHOWN
    ),
    "internal/member_blend": lambda analysis, given: members.blend_file(
        analysis, _asked(given), bool(given.text("classes")), bool(given.text("out_of_fold"))
    ),
}


class Routes:
    def __init__(self, follower: Follower, logdir: str) -> None:
        self._follower, self._logdir = follower, logdir

    def answer(self, route: str, environ: dict[str, Any]) -> Response:
        request = Request(environ)
        if route == "index.js":
            return _respond(request, bundle(route), "text/javascript")
        began = time.thread_time()
        try:
            status, body = self._json(route, Parameters(request))
        except (BadRequest, NotFound) as error:
            status, body = 400, {"error": str(error)}
        if route in _ASKED_AT_EACH_UPDATE:
            self._follower.charge(time.thread_time() - began)
        return _respond(request, json_text(body), "application/json", status)

    def _json(self, route: str, given: Parameters) -> tuple[int, Mapping[str, object]]:
        follower = self._follower
        settings = given.settings(follower.settings)
        # A program cannot see a progress bar, so it gets the whole answer or none.
        if route in _PUBLIC and not follower.catch_up(_PROGRAMS_WAIT_SECONDS) and follower.state.loading:
            return 503, {"error": "the logdir is still loading; ask again"}
        if route == "internal/status" and given.text("refresh"):
            follower.catch_up(_TAB_WAITS_SECONDS)
        state = follower.state
        if route == "internal/status":
            return 200, self._status(state)
        analysis = follower.analysis(state, settings)
        if route == "internal/overview":
            return 200, overview.overview(analysis, self._logdir, self._status(state))
        return 200, (_PUBLIC | _INTERNAL)[route](analysis, given)

    def _status(self, state: State) -> Status:
        done, total = self._follower.progress()
        return Status(state.version, Progress(done, total) if state.loading else None)


def _respond(request: Request, text: str, content_type: str, status: int = 200) -> Response:
    body = text.encode()
    headers = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
    if len(body) > 1000 and request.accept_encodings["gzip"]:
        body, headers["Content-Encoding"] = gzip.compress(body, compresslevel=1), "gzip"
    return Response(body, status, headers, content_type=f"{content_type}; charset=utf-8")
