# OWL-ViT B/32 on the fast path with text prompts alone: nothing in it is fitted.
/**:
  ros__parameters:
    detector.name: owlvit
    prompts: ["animals", "objects on road"]
    combine: max
    calibrate: false
    road_users: [""]
    threshold: 0.02
    nms_iou: 0.3
    views.side_px: 0
    views.zoom: false
    road.source: none
    segmenter.enabled: false
