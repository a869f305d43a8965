"""Stage 1: which points belong to which training."""
