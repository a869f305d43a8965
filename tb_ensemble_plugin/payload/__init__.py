"""The format that our Writer stores in event files and the readers read. `docs/payload.md` describes it."""

PLUGIN_NAME = "ensemble"

EPOCH_END_TAG = "_ensemble/v1/epoch_end"
"""A number that ends an epoch: the epoch's index, or NEXT_EPOCH."""
NEXT_EPOCH = -1

BATCH_SIZE_PREFIX = "_ensemble/v1/batch_size/"
"""Before a scalar's tag: a number in the same event that says how many examples the scalar is over."""

EPOCH_MEAN_PREFIX = "epoch/"
"""Before a scalar's tag: a plain scalar with the epoch's average, at the epoch's index."""

RUNNING_MEAN_PREFIX = "_ensemble/v1/running_mean/"
"""Before a scalar's tag: a number whose presence says that each point is the mean of its epoch so far."""

FULL_BATCH_TAG = "_ensemble/v1/full_batch"
"""A number whose presence says that each step is an epoch, and that the file's tags are `SPLIT/METRIC`."""

MODEL_TAG = "_ensemble/v1/model"
PHASE_TAG = "_ensemble/v1/phase"
PREDICTIONS_TAG = "_ensemble/v1/predictions"
PREDICTED_VALUES_TAG = "_ensemble/v1/predicted_values"
OWN_OUTPUT_TAG = "_ensemble/v1/own_output"

RESERVED_PREFIX = "_ensemble/"
VERSION = 1
