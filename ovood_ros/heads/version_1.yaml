# A learned prompt of format version 1 does not store its parameters. These are the values that it
# was fitted with, so they must never change. Each is explained where its head declares it.
# The exception is `text`, which no fit depends on: it has the values of the current text head.
# A new fit takes its parameters from the shipped prompt, not from here.
road_smoothing_cells: 3
boxes_per_view: 64
box_shape:
  small_area: [8, 4]
  tiny_log_area: [2.1, 0.7]
  post_aspect: [2.2, 3.2]
  lying_aspect: 1.4
vocabulary:
  lying_person_penalty: 4
road_context:
  step_share: 0.1
  step_patches: 0.35
  far_steps: 3
  min_road_share: 0.02
  below_weight: 2
  beside_weight: 1
  above_weight: 0.7
hazard:
  neighbour_iou: 0.5
  prior:
    max_ordinary_penalty: 4
    thing_weight: 0.1
    usual_thing_logit: -4
    traffic_weight: 0.7
    traffic_margin: 1
    max_traffic_lead: 3
    tiny_bonus: 1.5
    flat_penalty: 1
    post_penalty: 2
  rule:
    min_thing_logit: -3.5
    min_lead: 0.5
    sharpness: 2
    network_weight: 0.3
    flat_penalty: 3
  tightness_exponent: 0.2
  sharpness: 1.5
  vote_tightness_exponent: 3
text:
  bar_rank: 4
  bar_range: [-4.5, -1]
  agreement_words: 12
  agreement_sharpness: 1.5
  direct:
    logit_weight: 1.3
    contrast_weight: 0.6
    agreement_weight: 6.2
    bias: -1.85
  claim:
    contrast_weight: 0.8
    agreement_weight: 6.1
    novelty_weight: 3.6
    max_novelty: 0.7
    generality_weight: 6.6
    generality_lead: [0, 0.15]
    bar_weight: 1.65
    bias: -10.75
  asked_for_lead: 0.5
  uncalibrated_vote_exponent: 2
crops:
  near_px: 256
  far_px: 40
  far_fade: 0.07
  min_overlap_share: 0.5
image:
  logits_per_cosine: 12.5
  bar_rank: 4
  bar_range: [0.4, 0.75]
  max_ordinary_logit: -1.5
  hazard_weight: 0.2
  quality_weight: 0
  usual_quality: 0
  min_quality: 0
  aspect_weight: 0
  sharpness: 2
background:
  margin: 1
  min_logit: -5
  sharpness: 2
  crop_bars: [0.55, 0.5]
  crop_logits_per_cosine: 25
road_users:
  min_logit: -3.5
  min_lead: 0.2
  flat_penalty: 1
  sharpness: 2
  vote_exponent: 2
road_user_parts:
  max_unclear_share: 0.48
  clear_thing_logit: -1.5
  max_part_share: 0.9
  part_margin: 1.25
  min_thing_logit: -4
  sharpness: 2
names:
  min_share: 0.6
  sharpness: 3
  unknown_logit: -4.5
  rival_lead: 1
voting:
  vote_iou: 0.5
  nested_share: 0.75
  nested_area_ratios: [0.04, 1.5]
suppression:
  published_score: 0.5
  min_score: 0.1
  inside_share: 0.6
  in_front_share: 0.06
