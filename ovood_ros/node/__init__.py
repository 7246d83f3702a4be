"""The ROS node and its live replayer: the only importers of rclpy. Wiring, no perception."""
