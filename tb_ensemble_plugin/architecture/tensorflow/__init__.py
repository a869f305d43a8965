"""TensorFlow graphs, SavedModels and checkpoints, read without TensorFlow."""
