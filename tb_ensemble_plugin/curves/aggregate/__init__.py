"""Stage 3: from points to the rows of a curve."""
