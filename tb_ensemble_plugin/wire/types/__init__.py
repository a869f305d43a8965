"""The shape of every JSON document. `python -m scripts.generate_types` makes the frontend's types from these.

A number that the logs do not hold, or that is not finite, is None. Routes under `internal/` may change freely.
"""
