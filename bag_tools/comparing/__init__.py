"""Two runs on the same frames, side by side."""
