"""Text to token ids, for models whose vocabulary is kept apart from their weights."""

import zlib
from collections.abc import Callable
from pathlib import Path

from transformers import AutoTokenizer

from ovood_ros.errors import ConfigError, ModelError

Tokenize = Callable[[str], list[int]]
"""Turns a text into token ids, without the start and end tokens."""


def load_tokenizer(folder: Path, vocabulary_size: int) -> Tokenize:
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


def check_length(text: str, count: int, limit: int) -> None:
    if count > limit:
        raise ConfigError(f"the prompt '{text}' has {count} tokens; the limit is {limit}")
