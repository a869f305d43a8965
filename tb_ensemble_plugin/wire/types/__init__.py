"""The dataclass of every result. `python -m scripts.generate_types` makes the frontend's types from these.

One that is worked out in a lower layer is declared there, and imported here by name.
A number that the logs do not hold, or that is not finite, is None. Routes under `internal/` may change freely.
"""
