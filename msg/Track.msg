# A confirmed hazard or a road user, in the vehicle's frame: x ahead, y to the left, z up.
# Whatever is unknown is NaN.

int8 CLEAR_OF_PATH=0
int8 IN_PATH=1
# The object has no position. This is not 0, so that code which tests for truth stays safe.
int8 PATH_UNKNOWN=-1

# As in ~/objects: unique in its message, and the same for as long as the object is tracked.
# Empty where nothing is tracked, and in a FrameStatus.
string id
# The cameras that track it; empty with a single camera. The first gave the estimate below.
string[] cameras
# Its id in that camera's ~/hazards or ~/road_users; -1 where nothing is tracked.
int64 track_id
# Its box among the candidates or road users of that camera's FrameStatus; -1 if it has none.
int32 row

bool road_user
# The winning prompt.
string label
# From the kind to the name, as in "animal > pet > dog"; empty where nothing is named.
string name
# From 0 to 1: the evidence that its frames have gathered.
float64 confidence
# Since it was first seen, and since it was last seen. Over 0, its position is a prediction.
float64 age_s
float64 unseen_s

# The point on the road under the middle of the side that faces the camera.
float64[3] position_m
# Of x and y, row by row.
float64[4] covariance_m2
float64 width_m
float64 height_m

# Over the ground, along x and y. It needs odometry.
float64[2] velocity_mps
float64[4] velocity_covariance
# How fast the gap to the vehicle shrinks, along the camera's heading.
float64 closing_speed_mps
# Until that gap is closed; infinite if it does not shrink.
float64 time_to_contact_s
# Whether it reaches into the corridor that the vehicle will sweep.
int8 in_path
