"""`python dev.py wine`: the tests under Windows's Python, on what the Windows zip holds."""
