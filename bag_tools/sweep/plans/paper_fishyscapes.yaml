# arXiv 2408.11221 on Fishyscapes Lost & Found.
version: 1
title: The paper's Fishyscapes table
preset: paper_fishyscapes
columns: [AP, AP50, AP75, TP_oodis, FP_oodis]
rows:
  - {detector: grounding_dino, prompts: [objects], published: [0.227, 0.334, 0.245, 173, 170]}
  - {detector: yolo_world, prompts: [objects], published: [0.050, 0.154, 0.010, 99, 340]}
  - {detector: mdetr, prompts: [objects], published: [0.059, 0.184, 0.026, 114, 547]}
  - {detector: omdet_turbo, prompts: [objects], published: [0.024, 0.055, 0.013, 68, 328]}
