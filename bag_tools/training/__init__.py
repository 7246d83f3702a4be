"""`ovood fit` and `ovood train`: everything that learns weights, always on frozen backbones."""
