"""Image decoding and message filling, for rclpy and rosbags messages alike."""
