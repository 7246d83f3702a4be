# What became of one frame. There is one for each frame that the node takes up, failed or not.

# The image's own header.
std_msgs/Header header

# Whether the frame can show that the road is clear: true if there is no fault.
bool trusted
# undecodable, black, blank, noise, test_pattern, torn, frozen, smeared, obscured, no_road,
# non_finite, inference_failed
string[] faults
# With the fault obscured, the part of the road that is hidden, such as "far left"; else empty.
string hidden_part
# road_lost (no box was filtered by the road; it comes with no_road), odd_stamp,
# no_calibration and no_mount (there are no positions), no_odometry (there are no velocities),
# no_mask (the road mask is missing or unusable)
string[] notices
# Why decoding or inference failed; else empty.
string error

# The pipeline's stages and their times; the stage "total" is their sum.
string[] stages
float64[] stages_ms
# From the image's arrival in the node until its hazards were published.
float64 latency_ms

# This camera's frames since the node was configured, this one included.
# A dropped frame gave way to a newer one. A failed one could not be decoded or inferred.
uint64 processed
uint64 dropped
uint64 failed

# The whole result. Filled only with the parameter node.full_status.
Candidates candidates
Candidates road_users
# The probability of road, row by row over the whole frame; empty where the road is unknown.
float32[] road
uint32 road_columns
float64 road_confidence
# The probability of an anomaly, row by row over the whole frame; empty where there is no map.
float32[] anomaly_map
uint32 anomaly_map_columns
# This camera's objects, and the frame that they are in; that is empty where there are no positions.
Track[] objects
string vehicle_frame
