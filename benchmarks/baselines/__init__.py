"""What a user would write without noisygraph: the fixed baselines of the speed benchmarks."""
