"""The ROS node and its live replayer. Only they import rclpy, and they hold no perception code."""
