"""Where the road is: as the user supplies it, as the detector boxes it, or as estimated."""
