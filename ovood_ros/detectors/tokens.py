"""Text to token ids, for models whose vocabulary is kept apart from their weights."""

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ovood_ros.errors import ConfigError, ModelError

Tokenize = Callable[[str], list[int]]
"""Turns a text into token ids, without the start and end tokens."""


def load_tokenizer(folder: Path, vocabulary_size: int) -> Tokenize:
    from transformers import AutoTokenizer  # A bundle uses this module without it.

    try:
        tokenizer = AutoTokenizer.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False
        )
    except (OSError, ValueError, KeyError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(f"cannot load a tokenizer from {folder}: {reason}") from None
    # The library makes an empty tokenizer, and no error, when the vocabulary's files are absent.
    if len(tokenizer) != vocabulary_size:
        raise ModelError(
            f"the tokenizer in {folder} has {len(tokenizer)} tokens, but the model "
            f"{vocabulary_size}; run 'ovood fetch', or correct detector.text_weights"
        )
    return lambda text: tokenizer.encode(text, add_special_tokens=False, verbose=False)


def hashed_tokens(text: str) -> list[int]:
    """Makes token ids by hashing, since random weights have no vocabulary."""
    return [4 + zlib.crc32(word.encode()) % 49000 for word in text.split()]


def hashed_clip_tokens(text: str) -> list[int]:
    """Between CLIP's start and end tokens."""
    return [49406, *hashed_tokens(text), 49407]


def ids_and_mask(
    texts: Sequence[str], tokenize: Callable[[str], list[int]], length: int
) -> NDArray[np.int64]:
    """(2, texts, length): padded ids, and their attention mask. `tokenize` adds start and end."""
    ids, mask = both = np.zeros((2, len(texts), length), np.int64)
    for row, text in enumerate(texts):
        tokens = tokenize(text)
        check_length(text, len(tokens) - 2, length - 2)
        ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
    return both


def check_length(text: str, count: int, limit: int) -> None:
    if count > limit:
        raise ConfigError(f"the prompt '{text}' has {count} tokens; the limit is {limit}")
