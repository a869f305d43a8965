"""The format that our Writer stores in event files and the readers read. `docs/payload.md` describes it."""

PLUGIN_NAME = "ensemble"

EPOCH_END_TAG = "_ensemble/v1/epoch_end"
"""A number that ends an epoch: the epoch's index, or NEXT_EPOCH."""
NEXT_EPOCH = -1

BATCH_SIZE_PREFIX = "_ensemble/v1/batch_size/"
"""Before a scalar's tag: a number in the same event that says how many examples the scalar is over."""

EPOCH_MEAN_PREFIX = "epoch/"
"""Before a scalar's tag: a plain scalar with the epoch's average, at the epoch's index."""
