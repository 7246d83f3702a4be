"""Follows objects from frame to frame, and gives each an id and a steady name."""
