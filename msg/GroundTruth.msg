# The labels of one frame of a converted dataset. It precedes its image, with the same stamp.

std_msgs/Header header
# Of this layout; a reader refuses a newer one.
uint32 version

string dataset
string image_id
string subset
# False for a frame whose labels are not public.
bool labelled
uint32 width
uint32 height

# Four for each object, in pixels.
float64[] boxes_xyxy
float64[] areas
string[] classes
# 0 hazard, 1 road user, 2 labelled as no hazard.
uint8[] kinds
bool[] crowd

# Whether the mask marks the road.
bool has_road
# A 16-bit PNG, or empty: 0 other, 1 road, 2 void, 3 + k object k.
uint8[] mask_png
