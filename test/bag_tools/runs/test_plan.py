import pytest

from bag_tools.runs.plan import Model, Plan
from bag_tools.sources import Selection
from ovood_ros.config import load_config
from ovood_ros.errors import InputError


@pytest.mark.parametrize("prompt", ["learned:default", "ladder"])
def test_a_run_is_tied_to_the_content_of_the_shipped_prompt(prompt, tmp_path, monkeypatch):
    shipped, run = tmp_path / "shipped", tmp_path / "default"
    monkeypatch.setattr("ovood_ros.heads.weights.SHIPPED_PATH", shipped)
    monkeypatch.chdir(tmp_path)
    shipped.write_bytes(b"first release")
    run.mkdir()
    plan = Plan(load_config(settings={"prompts": [prompt]}), [], Selection())
    plan.write(run, Model({}, {}))
    shipped.write_bytes(b"first release")
    assert plan.check_unchanged(run).facts["learned_sha256"]
    shipped.write_bytes(b"later release")
    with pytest.raises(InputError, match="a learned prompt or the segmenter changed"):
        plan.check_unchanged(run)
