"""Keras 2 and 3, from the JSON that describes a model. Nothing in it is run."""
