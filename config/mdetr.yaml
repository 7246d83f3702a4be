# MDETR with EfficientNet-B5 and the paper's two best prompts. The road is its best box for
# "road". The threshold is that of its authors' demo.
/**:
  ros__parameters:
    detector.name: mdetr
    prompts: ["foreground objects", "objects on road"]
    calibrate: false
    road_users: [""]
    threshold: 0.7
    nms_iou: 0.5
    views.side_px: 0
    views.zoom: false
    road.source: prompt
    segmenter.enabled: false
