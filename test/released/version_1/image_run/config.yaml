version: 1
config:
  image: image
  camera_info: ''
  road:
    source: learned
    polygon: ''
    prompt: road
    mask_file: ''
    mask_topic: ''
    rule: footprint
    min_share: 0.5
    off_road_factor: 0.3
  ignore: []
  mount:
    height_m: 0.0
    pitch_deg: 0.0
    roll_deg: 0.0
    pitch_sigma_deg: 0.5
  detector:
    name: owlvit
    weights: ''
    text_weights: ''
    revision: ''
  device: cpu
  precision: float32
  fast: false
  prompts:
  - learned:prompt.safetensors:0.1
  - image:crop.png
  combine: max
  calibrate: true
  road_users:
  - car
  - van
  - truck
  - bus
  - motorcycle
  - bicycle
  - person
  - cyclist
  names: names.yaml
  threshold: 0.5
  rank_below_threshold: true
  nms_iou: 0.4
  views:
    side_px: 256
    zoom: true
    zoom_shares:
    - 0.4
    zoom_width_px: 256
    zoom_height_px: 96
    flip: false
    rotations_deg: []
  tracking:
    enabled: true
    confident_margin: 2.7
    weak_margin: 1.0
    hold_margin: 3.5
    memory_s: 1.5
  health:
    enabled: false
    frozen_after_s: 0.5
  node:
    autostart: true
    warm_up_width_px: 1920
    warm_up_height_px: 1080
    deadline_s: 1.0
    frame_timeout_s: 1.0
    stamp_tolerance_s: 1.0
    mask_timeout_s: 1.0
    give_up_s: 10.0
    stills: false
    full_status: false
  cameras: []
  camera: {}
facts:
  weights_revision: colours
  device: cpu
  precision: float32
  fast: false
  fallback: ''
  learned_sha256: 03c45d51df30
libraries:
  ovood_ros: 0.1.0
  torch: 2.14.1
  transformers: 5.27.1
  numpy: 2.4.6
  av: 19.2.0
  rosbags: 0.11.11
  opencv: 5.1.0
  python: 3.11.7
