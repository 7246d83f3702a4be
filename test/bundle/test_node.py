import sys

import pytest
from bundle.tiny import SETTINGS, WIDE
from node.rig import Rig, image

pytestmark = pytest.mark.ros
WITHOUT_TORCH = (
    "import sys; sys.modules.update(torch=None, torchvision=None, transformers=None, av=None)\n"
    "from ovood_ros.node.main import main; main()"
)


def test_the_node_runs_a_bundle_where_torch_cannot_be_imported(ros, folder):
    settings = SETTINGS | {"bundle": folder, "road.source": "none", "threshold": 0}
    arguments = [f"--set={key}={value}" for key, value in settings.items()]
    with Rig(None, arguments, (sys.executable, "-c", WITHOUT_TORCH)) as rig:
        assert rig.describe()["bundle_sha256"]
        assert rig.set("prompts", ["dog"]).successful
        assert "learned:yard" in rig.set("prompts", ["learned:yard"]).reason
        status, _ = rig.send(image(WIDE))
        assert not status.error and {"encode", "segment"} <= set(status.stages)
        assert rig.transition("deactivate") and rig.transition("cleanup")
