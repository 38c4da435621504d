"""Motion to and from any humanoid rig. NumPy only."""
