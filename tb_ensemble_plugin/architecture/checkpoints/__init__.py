"""Models from saved weights. `source.py` ties the steps together: find the run, read a header, build the tree."""
