"""What a person would look for in a curve."""
