"""Generated drives with exact ground truth, for tests, benchmarks and the demo."""
