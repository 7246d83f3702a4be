"""Runs a folder from `ovood bundle` through ONNX Runtime. Nothing here imports torch.

`bag_tools/bundling/` exports the graphs from the torch modules. docs/bundle.md has the format.
"""
