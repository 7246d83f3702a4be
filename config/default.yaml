# The tuned path. Its values are the defaults of every key: see docs/parameters.md.
/**:
  ros__parameters:
    detector.name: owlvit
