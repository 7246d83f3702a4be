# arXiv 2408.11221 on RoadObstacle21: the ensemble of its table 2. See docs/paper.md.
/**:
  ros__parameters:
    detector.name: grounding_dino
    fast: false
    prompts: ["foreground objects:0.6", "objects on road:0.4"]
    combine: mean
    calibrate: false
    road_users: [""]
    threshold: 0.1
    rank_below_threshold: false
    nms_iou: 0.5
    views.side_px: 0
    views.zoom: false
    road.source: prompt
    road.prompt: road
    road.rule: area
    road.min_share: 0.5
    tracking.enabled: false
    segmenter.enabled: false
