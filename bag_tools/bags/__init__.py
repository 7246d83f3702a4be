"""Reads every kind of ROS bag through one class, and writes rosbag2. It needs no ROS."""
