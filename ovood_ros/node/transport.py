"""How messages travel: the DDS profiles, and settings that keep ROS on loopback."""

import ctypes
import os
import random
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ovood_ros.errors import OvoodError

PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
SHARED_MEMORY_PROFILE = Path(__file__).with_name("shared_memory.xml")
LOOPBACK_PROFILE = Path(__file__).with_name("loopback.xml")
_NETWORK_VARIABLES = ("ROS_DISCOVERY", "ROS_STATIC", "ROS_SUPER", "ROS_LOCALHOST", "ROS_SECURITY")
_DDS_VARIABLES = ("FASTDDS_", "FASTRTPS_", "RMW_")
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_large_blocks() -> None:
    """Makes glibc keep large blocks. Mapping one for each image takes longer than its transfer."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 256 << 20)


def free_domain() -> int:
    """A ROS domain that is not the user's, and whose first discovery port nobody here holds."""
    for domain in random.SystemRandom().sample(range(1, 101), 100):
        if str(domain) != os.environ.get("ROS_DOMAIN_ID"):
            with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.bind(("127.0.0.1", 7410 + 250 * domain))
                return domain
    raise OvoodError("no ROS domain is free on 127.0.0.1; is the loopback interface up?")


def private_environment() -> dict[str, str]:
    """This process's environment, with ROS on loopback in a domain of its own. It needs no root."""
    stale = _NETWORK_VARIABLES + _DDS_VARIABLES
    return {key: value for key, value in os.environ.items() if not key.startswith(stale)} | {
        "ROS_DOMAIN_ID": str(free_domain()),
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        PROFILE_VARIABLE: str(LOOPBACK_PROFILE),
        "SKIP_DEFAULT_XML_FILE": "1",
        # Leaves the transports to the profile: LOCALHOST would add one that binds 0.0.0.0.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
    }


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    """Sets the environment for a while, since ROS reads its settings there as a node is made."""

    def adopt(wanted: Mapping[str, str]) -> None:
        for key in os.environ.keys() - wanted.keys():
            del os.environ[key]
        os.environ.update(wanted)

    before = dict(os.environ)
    adopt(values)
    try:
        yield
    finally:
        adopt(before)
