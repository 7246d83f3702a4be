"""`ovood bundle`: exports a config's torch modules as the folder that `ovood_ros.bundle` runs."""
