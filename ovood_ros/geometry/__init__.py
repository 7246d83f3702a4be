"""Boxes, masks, polygons, the camera model and the ground plane."""
