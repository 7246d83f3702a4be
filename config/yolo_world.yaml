# YOLO-World-L with the paper's two best prompts and its threshold.
/**:
  ros__parameters:
    detector.name: yolo_world
    prompts: ["foreground objects", "objects on road"]
    calibrate: false
    road_users: [""]
    threshold: 0.1
    nms_iou: 0.5
    views.side_px: 0
    views.zoom: false
    road.source: none
    segmenter.enabled: false
