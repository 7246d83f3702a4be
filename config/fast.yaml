# About half the patches of the default, for small processors or many cameras.
/**:
  ros__parameters:
    views.side_px: 512
    views.zoom_shares: [0.35]
    views.zoom_width_px: 576
    views.zoom_height_px: 192
    segmenter.side_px: 336  # Under this, the check of visibility misses more spots of mud or glare.
    segmenter.zoom_shares: [0.6, 0.3]
    segmenter.zoom_width_px: 546
    segmenter.zoom_height_px: 112
    threshold: 0.4  # The default's rate of false alarms.
