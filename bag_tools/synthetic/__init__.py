"""Rendered road scenes with exact ground truth, for the demo and for training."""
