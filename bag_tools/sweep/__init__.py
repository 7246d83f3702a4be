"""Many configs on one dataset, with each frame encoded once for each model."""
