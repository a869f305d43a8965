"""Logs that are tables: from text to columns of numbers, and from those to what an event file would have given."""
