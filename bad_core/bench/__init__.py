"""The benchmark: suites that each run in a process of their own, and their report."""
