# Three levels of zoom, for a GPU or for offline work.
/**:
  ros__parameters:
    views.zoom_shares: [0.2, 0.35, 0.6]
    views.zoom_height_px: 384
    segmenter.side_px: 560
    segmenter.zoom_shares: [0.9, 0.5, 0.28]
    segmenter.zoom_width_px: 784
    segmenter.zoom_height_px: 210
    segmenter.zoom_windows: 1
    threshold: 0.53  # The default's rate of false alarms.
