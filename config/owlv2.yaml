# OWLv2 B/16 on the fast path, with its own preprocessing and its library's threshold.
# views.side_px: 960 spends no patches on padding, but is unmeasured on real weights.
/**:
  ros__parameters:
    detector.name: owlv2
    prompts: ["animals", "objects on road"]
    combine: max
    calibrate: false
    road_users: [""]
    threshold: 0.1
    nms_iou: 0.3
    views.side_px: 0
    views.zoom: false
    road.source: none
    segmenter.enabled: false
