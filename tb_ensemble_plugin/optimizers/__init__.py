"""Optimizers' options, the *phases* of a run in which each was at work, and why L-BFGS stopped."""
