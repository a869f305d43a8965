"""One module for each kind of evidence of where epochs end. `strongest.py` chooses among them.

Each has `read(timeline, past)`, which returns None if there is no such evidence, and a verdict of `unknown` if there is
but it leaves the boundaries in doubt.
"""
