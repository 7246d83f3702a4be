"""The run folder: making one, resuming it, reading it, and what is derived from its record."""
