"""Small modules that each answer one question about the detector's patches.

`stack.py` calls them in order, and is the place to start reading. `weights.py` stores what they
have learned, together with every number that they use. docs/architecture.md has the overview.

Shapes are written with B views of one size, N patches in a view (each with a box), P prompts,
D for the width of an embedding and H for that of a hidden state. A head is plain tensor code with
static shapes that never waits for the device, so that it can run in a CUDA graph.
"""
