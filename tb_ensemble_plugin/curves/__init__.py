"""From points by step to curves by epoch.

runs -> grouping -> timelines (one for each rank) -> restarts (legs) -> evidence -> tallies -> series -> curves
"""
