# Three levels of zoom, for a GPU or for offline work.
/**:
  ros__parameters:
    views.zoom_shares: [0.2, 0.35, 0.6]
    views.zoom_height_px: 384
    threshold: 0.56  # The default's rate of false alarms.
