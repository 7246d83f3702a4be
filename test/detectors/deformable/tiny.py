"""Small models of both families, and how their proposals are compared."""

import numpy as np
import torch
from scipy.special import logit

from ovood_ros.detectors.grounding_dino import GroundingDino
from ovood_ros.detectors.omdet_turbo import OmDetTurbo
from ovood_ros.frames import View

TEXT = {
    "hidden_size": 48,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


def grounding_dino():
    swin = {"embed_dim": 16, "depths": [2] * 4, "num_heads": [1, 2, 2, 4], "out_indices": [2, 3, 4]}
    model, processor = GroundingDino.random(
        backbone_config={"model_type": "swin", **swin},
        text_config={"model_type": "bert", **TEXT},
        **{"d_model": 64, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64, "num_queries": 30},
        **{"encoder_attention_heads": 4, "decoder_attention_heads": 4},
        **{"encoder_layers": 2, "decoder_layers": 2},
    )
    processor.image_processor = type(processor.image_processor)(
        size={"shortest_edge": 130, "longest_edge": 237}
    )
    return model, processor


def omdet_turbo():
    """The backbone stays Swin-T, since timm knows its models by name."""
    return OmDetTurbo.random(
        text_config={"model_type": "clip_text_model", **TEXT},
        **{"text_projection_in_dim": 48, "text_projection_out_dim": 48, "class_embed_dim": 48},
        **{"d_model": 32, "decoder_hidden_dim": 32, "vision_features_channels": [32] * 3},
        **{"encoder_dim_feedforward": 32, "decoder_dim_feedforward": 32, "decoder_num_heads": 2},
        **{"image_size": 96, "num_queries": 30, "decoder_num_layers": 2},
    )


def proposals(detector, runtime, rgb, texts, joint=False, size_wh=None):
    detector.set_runtime(runtime)
    features = detector.encode_views([View.whole(rgb, size_wh)])
    return detector.detect(features, detector.encode_prompts(texts, joint))[0]


def gaps(expected, found):
    """For each expected box and prompt, how far box and score are from those of the nearest one.

    Scores are compared as a quarter of their logit, which never understates a gap.
    """
    rows = [
        np.dstack([np.broadcast_to(p.boxes_xyxy, (*p.scores.shape, 4)), logit(p.scores) / 4])
        for p in (expected, found)
    ]
    assert rows[0].shape == rows[1].shape
    return torch.cdist(*map(torch.from_numpy, rows), p=np.inf).amin(-1).numpy()
