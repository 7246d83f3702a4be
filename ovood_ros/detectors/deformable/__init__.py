"""What Grounding DINO and OmDet-Turbo share: a Swin backbone and deformable attention."""
