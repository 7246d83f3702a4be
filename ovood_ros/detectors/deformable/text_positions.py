"""Grounding DINO's text positions as its authors count them, under any version of transformers.

Before 5.23, the library restarts the count at a phrase's full stop, and cuts the positions' sine
embedding down to whole numbers. Python 3.10 cannot install a later version.
"""

from typing import Any

from torch import Tensor


def phrase_positions(same_phrase: Tensor) -> Tensor:
    """(batch, tokens, tokens) bool to (batch, tokens): each token's place within its phrase."""
    return same_phrase.tril(-1).sum(-1)


def _before_text_backbone(_: Any, args: tuple[Any, ...]) -> tuple[Any, ...]:
    ids, same_phrase, token_types, _positions = args
    return ids, same_phrase, token_types, phrase_positions(same_phrase[:, 0])


def _before_encoder(_: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    # The sine embedding takes the type of the positions.
    positions = phrase_positions(~kwargs["text_self_attention_masks"]).float()
    return args, kwargs | {"text_position_ids": positions}


def set_text_positions(model: Any) -> None:
    """Make a `GroundingDinoModel` use `phrase_positions` in place of the library's own."""
    model.text_backbone.register_forward_pre_hook(_before_text_backbone)
    model.encoder.register_forward_pre_hook(_before_encoder, with_kwargs=True)
