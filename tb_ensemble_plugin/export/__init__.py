"""Turns the data model into text, JSON, CSV, SVG and the HTML report."""
