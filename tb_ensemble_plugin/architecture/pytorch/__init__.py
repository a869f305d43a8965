"""PyTorch and Lightning, from the trace that `add_graph` logs."""
