"""Walking on a set: its triangles, ways across it, and feet on it. No torch."""
