"""`ovood fit`: learns a hazard prompt and a road estimate on frozen features."""
