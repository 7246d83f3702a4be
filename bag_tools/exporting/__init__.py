"""A run, with what people have said about it, in the formats of other tools."""
