"""What models are made of: one frozen data model, and a source for each format that can tell."""
