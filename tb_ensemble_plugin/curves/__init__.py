"""From logged points to curves. `pipeline.py` runs the stages in order, and `docs/architecture.md` has a glossary."""
