# Three zoom levels and the mirror image, for a GPU or for offline work.
/**:
  ros__parameters:
    views.zoom_shares: [0.25, 0.4, 0.65]
    views.zoom_height_px: 384
    views.flip: true
