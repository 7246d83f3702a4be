# What all cameras of a node see around the vehicle. It is never empty while a camera is blind.

# The newest image's stamp, and the vehicle's frame.
std_msgs/Header header
Track[] tracks
# Whether every camera has a recent frame that can be trusted. If not, objects may be missing.
bool complete
