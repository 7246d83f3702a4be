"""What ROS conventions say about the names of a camera's topics."""

from collections.abc import Collection

TRANSPORTS = (
    "compressed",
    "zstd",
    "avif",
    "ffmpeg",
    "foxglove",
    "h264",
    "h265",
    "hevc",
    "av1",
    "theora",
)
"""The suffixes under which image_transport's plugins publish pictures, in order of preference."""
DEPTH_TRANSPORT = "compressedDepth"


def base_topic(topic: str) -> str:
    """The name without a transport's suffix."""
    base, _, suffix = topic.rpartition("/")
    return base if base and suffix in (*TRANSPORTS, DEPTH_TRANSPORT) else topic


def transport_topics(topic: str) -> list[str]:
    """The topic itself, and then its name under each transport."""
    return [topic, *(f"{topic}/{suffix}" for suffix in TRANSPORTS)]


def info_topics(image_topic: str) -> list[str]:
    """Where the `CameraInfo` may be, best first. By convention it is beside the raw image."""
    images = [base_topic(image_topic), image_topic]
    parent = image_topic.rpartition("/")[0]
    if parent.rpartition("/")[2].startswith("image"):  # The suffix may be an unknown transport's.
        images.append(parent)
    return list(dict.fromkeys("".join(name.rpartition("/")[:2]) + "camera_info" for name in images))


def nearest_topic(topics: Collection[str], name: str, beside: str) -> str:
    """The topic `name` in the namespace of the topic `beside`, or in the nearest one above it.

    Failing that it is the only one of `topics`, or empty if there are more or none.
    """
    known, parts = {topic.strip("/"): topic for topic in topics}, beside.strip("/").split("/")
    for depth in reversed(range(len(parts))):
        if topic := known.get("/".join([*parts[:depth], name])):
            return topic
    return next(iter(topics)) if len(topics) == 1 else ""
