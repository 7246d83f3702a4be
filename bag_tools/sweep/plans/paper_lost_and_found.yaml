# arXiv 2408.11221 on LostAndFound's five test locations, inside the labelled road.
version: 1
title: The paper's LostAndFound tables
preset: paper_lost_and_found
columns: [AP10, AP10_75, AP20_75, AP, TP, FP, objects]
protocol: {region: road}
published_on: [LostAndFound, 1203]
note: >-
  A row of several locations is their plain mean, so the headline 0.254 mixes two prompts. The paper
  leaves open its threshold, its region and whether non-hazards count; the object counts show how
  near our truth is to its own.
rows:
  - detector: grounding_dino
    by_subset: {"02": unusual items unexpectedly found along an isolated road}
    published: [0.323, 0.159, 0.134, 0.032, 208, 111, 547]
  - detector: grounding_dino
    by_subset: {"02": unexpected items abandoned scattered along a road}
    published: [0.158, 0.094, 0.084, 0.024, 201, 576, 547]
  - detector: grounding_dino
    by_subset: {"02": unexpected items}
    published: [0.286, 0.283, 0.283, 0.233, 192, 232, 547]
  - detector: grounding_dino
    by_subset: {"02": objects}
    published: [0.330, 0.322, 0.322, 0.258, 219, 218, 547]
  - detector: grounding_dino
    by_subset: {"04": unusual items unexpectedly found along an isolated road}
    published: [0.396, 0.202, 0.172, 0.045, 232, 185, 468]
  - detector: grounding_dino
    by_subset: {"04": unexpected items abandoned scattered along a road}
    published: [0.282, 0.161, 0.145, 0.041, 175, 128, 468]
  - detector: grounding_dino
    by_subset: {"04": unexpected items}
    published: [0.339, 0.316, 0.314, 0.229, 201, 120, 468]
  - detector: grounding_dino
    by_subset: {"04": objects}
    published: [0.401, 0.379, 0.376, 0.273, 238, 122, 468]
  - detector: grounding_dino
    by_subset: {"05": unusual items unexpectedly found along an isolated road}
    published: [0.321, 0.183, 0.164, 0.043, 178, 246, 389]
  - detector: grounding_dino
    by_subset: {"05": unexpected items abandoned scattered along a road}
    published: [0.273, 0.184, 0.172, 0.058, 132, 159, 389]
  - detector: grounding_dino
    by_subset: {"05": unexpected items}
    published: [0.339, 0.330, 0.329, 0.255, 147, 79, 389]
  - detector: grounding_dino
    by_subset: {"05": objects}
    published: [0.379, 0.364, 0.363, 0.277, 168, 79, 389]
  - detector: grounding_dino
    by_subset: {"07": unusual items unexpectedly found along an isolated road}
    published: [0.464, 0.222, 0.184, 0.048, 168, 86, 321]
  - detector: grounding_dino
    by_subset: {"07": unexpected items abandoned scattered along a road}
    published: [0.307, 0.170, 0.152, 0.044, 106, 48, 321]
  - detector: grounding_dino
    by_subset: {"07": unexpected items}
    published: [0.228, 0.226, 0.226, 0.183, 73, 1, 321]
  - detector: grounding_dino
    by_subset: {"07": objects}
    published: [0.340, 0.312, 0.308, 0.239, 127, 54, 321]
  - detector: grounding_dino
    by_subset: {"15": living beings}
    published: [0.527, 0.362, 0.335, 0.225, 177, 66, 203]
  - detector: grounding_dino
    by_subset: {"02": objects, "04": objects, "05": objects, "07": objects, "15": living beings}
    published: [null, null, null, 0.254, null, null, 1928]
  - detector: mdetr
    by_subset:
      "02": unexpected items abandoned scattered along a road
      "04": unusual items unexpectedly found along an isolated road
      "05": unexpected items
      "07": objects
      "15": living beings
    published: [0.404, 0.211, 0.184, 0.057, null, null, 1928]
  - detector: yolo_world
    by_subset:
      "02": unexpected items abandoned scattered along a road
      "04": unusual items unexpectedly found along an isolated road
      "05": unexpected items
      "07": objects
      "15": living beings
    published: [0.289, 0.178, 0.162, 0.058, null, null, 1928]
  - detector: omdet_turbo
    by_subset:
      "02": unexpected items abandoned scattered along a road
      "04": unusual items unexpectedly found along an isolated road
      "05": unexpected items
      "07": objects
      "15": living beings
    published: [0.141, 0.101, 0.094, 0.054, null, null, 1928]
