"""Linear and quadratic programs in files: MPS, QPS and qpbenchmark's .mat."""
