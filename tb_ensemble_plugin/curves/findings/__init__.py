"""Stage 4: what a person would look for in a curve."""
