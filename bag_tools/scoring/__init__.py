"""Scores detections against ground truth. Nothing here needs a model."""
