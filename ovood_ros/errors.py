"""Errors that a user can mend. Each message is one line that names the cause."""

import difflib
from collections.abc import Iterable


class OvoodError(Exception):
    """Base of every error that is not a bug."""


class ConfigError(OvoodError):
    """A preset, key, value or prompt is not valid."""


class InputError(OvoodError):
    """A file, folder or topic is missing, unreadable or in the way."""


class FrameError(OvoodError):
    """One frame cannot be used; the next one may be fine."""


class ModelError(OvoodError):
    """Weights, a library or a device that the detector needs cannot be had."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or all of them."""
    names = sorted(known)
    nearest = difflib.get_close_matches(word.lower(), names, n=1)
    nearest = nearest or [name for name in names if name.endswith(f".{word}")]
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(names)}"
