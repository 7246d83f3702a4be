# arXiv 2408.11221 on RoadObstacle21: single prompts, ensembles and the closed-set baseline.
version: 1
title: The paper's RoadObstacle21 tables
preset: paper_road_obstacle
columns: [AP, AP50, AP75, TP_oodis, FP_oodis]
rows:
  - {detector: grounding_dino, prompts: [foreground objects], published: [0.483, 0.768, 0.521, 457, 350]}
  - {detector: grounding_dino, prompts: [objects on road], published: [0.398, 0.727, 0.375, 432, 489]}
  - {detector: grounding_dino, prompts: [unexpected objects on road], published: [0.152, 0.405, 0.077, 256, 610]}
  - detector: grounding_dino
    prompts: [foreground objects, objects on road]
    set: {combine: joint}
    published: [0.219, 0.525, 0.141, 323, 337]
  - detector: grounding_dino
    prompts: ["foreground objects:0.6", "objects on road:0.4"]
    published: [0.485, 0.776, 0.522, 457, 350]
  - detector: grounding_dino
    prompts: ["foreground objects:0.8", "objects on road:0.2"]
    published: [0.485, 0.773, 0.522, 457, 350]
  - {detector: omdet_turbo, prompts: [foreground objects], published: [0.195, 0.332, 0.211, 195, 29]}
  - {detector: omdet_turbo, prompts: [objects on road], published: [0.284, 0.473, 0.300, 278, 39]}
  - {detector: omdet_turbo, prompts: [unexpected objects on road], published: [0.195, 0.362, 0.192, 221, 30]}
  - {detector: yolo_world, prompts: [foreground objects], published: [0.072, 0.214, 0.038, 164, 359]}
  - {detector: yolo_world, prompts: [objects on road], published: [0.054, 0.178, 0.025, 163, 434]}
  - {detector: yolo_world, prompts: [unexpected objects on road], published: [0.064, 0.202, 0.032, 162, 682]}
  - {detector: mdetr, prompts: [foreground objects], published: [0.067, 0.218, 0.032, 161, 683]}
  - {detector: mdetr, prompts: [objects on road], published: [0.046, 0.157, 0.020, 130, 337]}
  - {detector: mdetr, prompts: [unexpected objects on road], published: [0.064, 0.204, 0.030, 147, 409]}
  - {detector: yolov8, prompts: [anything], set: {road.source: none}, published: [0.215, 0.343, 0.225, 412, 3994]}
