"""`make demo`: a synthetic drive, or a real dataset, through the running node."""
