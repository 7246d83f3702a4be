# OmDet-Turbo on the fast path, with the prompt that served it best in the paper.
/**:
  ros__parameters:
    detector.name: omdet_turbo
    prompts: ["objects on road"]
    combine: max
    calibrate: false
    road_users: [""]
    threshold: 0.1
    nms_iou: 0.5
    views.side_px: 0
    views.zoom: false
    road.source: prompt
    segmenter.enabled: false
