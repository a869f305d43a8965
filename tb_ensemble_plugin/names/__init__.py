"""One vocabulary: what the spelling of a tag, a folder, a column or a hyperparameter says."""
