"""The files that users bring: motion, bone maps and tables. NumPy only."""
