"""What ROS conventions say about the name of a camera's topic."""

COMPRESSED = "/compressed"


def info_topic(image_topic: str) -> str:
    """`CameraInfo` stands beside the raw image."""
    folder, slash, _ = image_topic.removesuffix(COMPRESSED).rpartition("/")
    return f"{folder}{slash}camera_info"
