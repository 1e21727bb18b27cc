"""What the benchmarks share: measuring a process, simulated inputs, and the list of cases."""
