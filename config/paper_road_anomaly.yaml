# arXiv 2408.11221 on RoadAnomaly21: the ensemble of its table 5. See docs/paper.md.
/**:
  ros__parameters:
    detector.name: grounding_dino
    fast: false
    prompts: ["animals:0.5", "foreground big objects:0.5"]
    combine: mean
    calibrate: false
    road_users: [""]
    threshold: 0.1
    rank_below_threshold: false
    nms_iou: 0.5
    views.side_px: 0
    views.zoom: false
    road.source: none
    tracking.enabled: false
    segmenter.enabled: false
