"""`ovood calibrate`: the camera's mount and the vehicle's own outline, from a recording."""
