"""What the process says when ROS itself does not start."""

import pytest
from node.rig import BLOB_NODE, Rig

pytestmark = pytest.mark.ros


def refusal(*variables, arguments=()):
    with Rig({}, arguments, command=("env", "-u", "ROS_LOG_DIR", *variables, *BLOB_NODE)) as rig:
        assert rig.process.wait(120) == 2 and "Traceback" not in rig.log()
        return rig.log().splitlines()[-1]


# Not even root can write to /proc.
@pytest.mark.parametrize(
    "variables",
    [
        ("-u", "ROS_HOME", "HOME=/proc"),
        ("-u", "ROS_HOME", "-u", "HOME"),
        ("ROS_HOME=/proc",),
        ("ROS_LOG_DIR=/proc",),
    ],
)
def test_a_log_that_cannot_be_written_names_the_variable_that_moves_it(ros, variables):
    said = refusal(*variables)
    assert "cannot write its log" in said and "set ROS_LOG_DIR to a writable folder" in said


def test_a_wrong_argument_is_not_blamed_on_the_log(ros):
    said = refusal(arguments=["--ros-args", "--log-level", "loud", "--"])
    assert "ROS refuses the arguments" in said and "ROS_LOG_DIR" not in said
