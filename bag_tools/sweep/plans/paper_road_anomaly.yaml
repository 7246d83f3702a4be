# arXiv 2408.11221 on RoadAnomaly21: three prompts in one query, and the ensemble.
version: 1
title: The paper's RoadAnomaly21 tables
preset: paper_road_anomaly
columns: [AP, AP50, AP75, TP_oodis, FP_oodis]
rows:
  - detector: grounding_dino
    prompts: [foreground big objects, sheep, animals]
    set: {combine: joint}
    published: [0.195, 0.270, 0.203, 328, 309]
  - detector: yolo_world
    prompts: [foreground big objects, sheep, animals]
    set: {combine: joint}
    published: [0.212, 0.334, 0.211, 368, 621]
  - detector: mdetr
    prompts: [foreground big objects, sheep, animals]
    set: {combine: joint}
    published: [0.149, 0.261, 0.153, 285, 647]
  - detector: omdet_turbo
    prompts: [foreground big objects, sheep, animals]
    set: {combine: joint}
    published: [0.113, 0.160, 0.116, 336, 312]
  - detector: grounding_dino
    prompts: ["animals:0.5", "foreground big objects:0.5"]
    published: [0.227, 0.333, 0.232, 322, 184]
