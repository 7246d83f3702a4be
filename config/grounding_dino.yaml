# Grounding DINO-T on the fast path, with the paper's best prompts. The road is its best box for
# "road", and only lowers the scores of boxes that stand away from it.
/**:
  ros__parameters:
    detector.name: grounding_dino
    prompts: ["foreground objects:0.6", "objects on road:0.4"]
    combine: mean
    calibrate: false
    road_users: [""]
    threshold: 0.1
    nms_iou: 0.5
    views.side_px: 0
    views.zoom: false
    road.source: prompt
    segmenter.enabled: false
