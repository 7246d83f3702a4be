"""Turns a frame's features into scored boxes: with the heads, or with raw detector scores."""
