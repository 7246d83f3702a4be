uint8 type
geometry_msgs/Polygon footprint
geometry_msgs/Vector3 dimensions
