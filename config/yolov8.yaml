# YOLOv8-L, a closed-set baseline: any of COCO's 80 classes counts, cars and people too.
/**:
  ros__parameters:
    detector.name: yolov8
    prompts: ["anything"]
    calibrate: false
    road_users: [""]
    threshold: 0.25
    nms_iou: 0.5
    views.side_px: 0
    views.zoom: false
    road.source: none
    segmenter.enabled: false
