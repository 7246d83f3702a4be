# About half the patches of the default, for small processors or many cameras.
/**:
  ros__parameters:
    views.side_px: 512
    views.zoom_shares: [0.35]
    views.zoom_width_px: 576
    views.zoom_height_px: 192
    threshold: 0.55  # The default's rate of false alarms.
    segmenter.enabled: false
