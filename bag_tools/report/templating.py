"""Loads the templates. Whatever they are given is escaped, so that users' text stays text."""

from pathlib import Path

import jinja2


def environment(*folders: Path) -> jinja2.Environment:
    """The templates of these folders, and the shared views."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, Path(__file__).with_name("templates")]),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
