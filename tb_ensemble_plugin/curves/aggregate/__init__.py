"""Stage 3: from points to the rows of a curve, which are epochs, windows of steps, or evaluations."""
