"""The verdict on L-BFGS follows the loss's path as well as its stop."""

import math

import pytest
import torch

import tb_ensemble_plugin as tbe
from tests.optimizers.poisson import advised, followed, solve


@pytest.fixture(scope="module")
def solved():
    return [solve(seed, calls=2) for seed in range(10)]


@pytest.mark.parametrize("logs_the_loss", [True, False])
def test_a_blow_up_is_named_and_the_line_search_comes_first(tmp_path, solved, logs_the_loss):
    stops = [advised(tmp_path / str(n), one, losses[:-1] * logs_the_loss) for n, (one, losses) in enumerate(solved)]
    blown = [stop for stop, (_, losses) in zip(stops, solved, strict=True) if not max(losses) < 1e6]
    sound = [stop for stop, (_, losses) in zip(stops, solved, strict=True) if losses[-1] < 1]
    assert blown and all(stop.outcome in ("blew up", "diverged") for stop in blown)
    assert all(stop.remedy.startswith("Switch the line search on") for stop in blown)
    assert {stop.outcome for stop in sound} == {"ran out of iterations"}


def test_the_first_remedy_halves_the_loss_in_nine_of_ten(tmp_path, solved):
    helped = [
        followed(advised(tmp_path / str(seed), optimizer, losses[:-1]).remedy, seed, 2) < min(math.inf, losses[-1]) / 2
        for seed, (optimizer, losses) in enumerate(solved)
    ]
    assert sum(helped) >= 9


def at_a_flat_gradient(**settings):
    x = torch.tensor([3.0], requires_grad=True)
    optimizer = torch.optim.LBFGS([x], **settings)

    def closure():
        optimizer.zero_grad()
        (loss := x.square().sum()).backward()
        return loss.detach()

    optimizer.step(closure)
    x.grad.fill_(1e-9)  # Exactly 0 could have been cleared.
    return optimizer


@pytest.mark.parametrize(
    ("search", "losses", "outcome"),
    [
        (None, [47.8, 1e15, 47.7], "stopped without lowering the loss"),
        (None, [47.8, 31, 47.7], "blew up"),
        (None, [47.8, 900, 0.01], "converged"),
        (None, [-3, -5, -5], "converged"),
        (None, [0.01, 0.01], "converged"),
        ("strong_wolfe", [47.8, 47.7], "stopped without lowering the loss"),
        ("strong_wolfe", [47.8, 0.01, 900], "converged"),
    ],
)
def test_only_a_loss_that_fell_has_converged(tmp_path, search, losses, outcome):
    assert advised(tmp_path, at_a_flat_gradient(line_search_fn=search), losses).outcome == outcome


def test_what_adam_gained_is_not_put_down_to_lbfgs(tmp_path):
    optimizer = at_a_flat_gradient(line_search_fn="strong_wolfe")
    with tbe.Writer(tmp_path) as writer:
        for step, loss in enumerate([900, 100, 47.8, 47.7]):
            writer.add_scalar("loss", loss, step)
        writer.add_optimizer("Adam", first_step=0)
        writer.add_optimizer(optimizer, result=optimizer, first_step=2)
    assert "from 47.8 to 47.7" in tbe.load(tmp_path).optimizers()[0].phases[1].stop.explanation
