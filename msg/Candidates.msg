# N boxes as parallel arrays, each with its fate.

uint8 PUBLISHED=0
uint8 BELOW_THRESHOLD=1
uint8 OFF_ROAD=2
uint8 ROAD_USER=3
uint8 BACKGROUND=4
uint8 IGNORED=5
# Only in recordings of release 0.1.0.
uint8 UNCONFIRMED=6

# N x 4, in pixels of the image.
float32[] boxes_xyxy
# After every filter, and before any.
float32[] scores
float32[] raw_scores
# The winning prompt.
string[] labels
# From the kind to the name, as in "animal > pet > dog"; empty where nothing is named.
string[] names
uint8[] fates
# -1 where there is no confirmed track.
int64[] track_ids
# N x 3 and N x 9, in the camera's optical frame; NaN where unknown.
float32[] positions_m
float32[] covariances_m2
# N x 2: the rows and columns of the mask that spans each box; 0, 0 where a box has none.
uint32[] mask_shapes
# The masks one after another, each row by row; 1 on the object.
uint8[] mask_cells
