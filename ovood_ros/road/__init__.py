"""Where the road is, and the filter that holds boxes against it."""
