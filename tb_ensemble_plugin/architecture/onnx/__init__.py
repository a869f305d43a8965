"""ONNX graphs. Everything here runs in the isolated process, and needs the package `onnx`."""
