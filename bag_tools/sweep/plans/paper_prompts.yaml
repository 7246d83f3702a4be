# Every prompt and ensemble of arXiv 2408.11221, on any dataset, with OWL-ViT as its library runs it.
version: 1
title: The paper's prompts
preset: stock
columns: [AP, AP50, AP75, AP10, recall_at_rate]
prompts:
  - foreground objects
  - objects on road
  - unexpected objects on road
  - foreground big objects
  - animals
  - sheep
  - unusual items unexpectedly found along an isolated road
  - unexpected items abandoned scattered along a road
  - unexpected items
  - objects
  - living beings
rows:
  - prompts: ["foreground objects:0.6", "objects on road:0.4"]
  - prompts: ["foreground objects:0.8", "objects on road:0.2"]
  - prompts: ["animals:0.5", "foreground big objects:0.5"]
