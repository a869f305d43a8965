"""Experiments side by side: the leaderboard, groups of repeated runs, and hyperparameters."""
