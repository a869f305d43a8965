"""Experiments, with their series, curves and findings. Each is worked out when it is asked for."""
