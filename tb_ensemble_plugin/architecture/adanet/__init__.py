"""AdaNet 0.5 to 0.9: model_dirs and SavedModels."""
