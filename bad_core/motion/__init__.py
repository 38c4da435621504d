"""Motion on the 22-joint SMPL skeleton. NumPy only."""
