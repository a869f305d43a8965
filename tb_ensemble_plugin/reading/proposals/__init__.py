"""A file for each kind of evidence. Each says how the timeline would be read by it, and judges nothing."""
