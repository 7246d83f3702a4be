# OWL-ViT as its library runs it: one square view, float32, raw scores, no filter.
/**:
  ros__parameters:
    detector.name: owlvit
    fast: false
    prompts: ["objects on road"]
    combine: mean
    calibrate: false
    road_users: [""]
    threshold: 0.02
    nms_iou: 0.5
    views.side_px: 0
    views.zoom: false
    road.source: none
    tracking.enabled: false
    segmenter.enabled: false
