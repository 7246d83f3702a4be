from pathlib import Path

from ovood_ros.config.table import table


def test_the_docs_hold_the_current_table():
    page = (Path(__file__).parents[2] / "docs" / "parameters.md").read_text()
    assert table() in page, "paste the output of 'python -m ovood_ros.config.table'"
