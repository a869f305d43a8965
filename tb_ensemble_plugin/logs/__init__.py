"""Finds runs and files, and reads their records incrementally into columns. Knows no framework."""
