"""Stage 2: where epochs end. There is a module for each kind of evidence, and `strongest.py` chooses among them.

Each has `read(timeline, past)`, which returns None if there is no such evidence, and a verdict of `unknown` if there is
but it leaves the boundaries in doubt. `history.py` applies the verdict, and `attempts.py` does so across restarts.
"""
