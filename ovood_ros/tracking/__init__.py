"""Identity over time, and position on the ground."""
