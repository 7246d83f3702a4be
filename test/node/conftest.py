import pytest
from node.rig import Rig


@pytest.fixture(scope="session")
def plain_node(ros):
    """One camera, for tests that leave the node as they found it."""
    with Rig({"health.enabled": True, "node.deadline_s": 1.0, "node.give_up_s": 600.0}) as rig:
        yield rig


@pytest.fixture
def rig(plain_node):
    yield plain_node
    plain_node.unplug()
    plain_node.set("prompts", ["red"])
    plain_node.set("threshold", 0.3)
