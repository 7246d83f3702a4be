"""The table of keys in docs/parameters.md."""

import json

from ovood_ros.config.keys import CAMERA_FIELDS, FIELDS
from ovood_ros.config.schema import LIVE_KEYS


def table() -> str:
    lines = ["| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in sorted(FIELDS.items(), key=lambda item: "." in item[0]):
        notes = " *Live.*" * (key in LIVE_KEYS) + " *Per camera.*" * (key in CAMERA_FIELDS)
        meaning = " ".join(str(field.description).split()).replace("|", "\\|")
        lines.append(f"| `{key}` | `{json.dumps(field.default)}` | {meaning}{notes} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(table(), end="")
