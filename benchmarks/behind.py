"""How often the eventual winner of a simulated sweep was behind most of the others, part of the way."""

from __future__ import annotations

import numpy as np

from tb_ensemble_plugin.compare.pace import Path, counts_ahead

SWEEPS, RUNS, EPOCHS = 2000, 20, 50


def sweep(rng: np.random.Generator, link: float) -> np.ndarray:
    """Losses that fall from 1 to a floor, with 2% of noise. `link` correlates a quick start with a high floor."""
    speed, luck = rng.standard_normal((2, RUNS, 1))
    floor = 0.3 * np.exp(0.2 * (link * speed + np.sqrt(1 - link**2) * luck))
    fall = np.exp(-np.arange(1, EPOCHS + 1) * 0.2 * np.exp(0.5 * speed))
    return (floor + (1 - floor) * fall) * (1 + 0.02 * rng.standard_normal((RUNS, EPOCHS)))


def measure() -> dict[str, float]:
    rng, epochs, figures = np.random.default_rng(0), np.arange(EPOCHS, dtype=float), {}
    for name, link in {"speed and floor unrelated": 0.0, "slow starters end best": 0.8}.items():
        shares = []
        for _ in range(SWEEPS):
            losses = sweep(rng, link)
            winner, *others = losses[losses.min(axis=1).argsort()]
            so_far = [Path(epochs[:done], winner[:done]) for done in (5, 12, 25)]
            ahead, counted = counts_ahead(so_far, (Path(epochs, one) for one in others))
            shares.append(ahead / counted)
        for done, column in zip((5, 12, 25), np.transpose(shares), strict=True):
            figures[f"{name}: % behind most after {done} epochs"] = 100 * float((column > 0.5).mean())
    return figures
