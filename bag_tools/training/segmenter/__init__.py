"""Trains the segmenter on streets with pasted objects, and fits its fusion with the detector."""
