"""What `dev.py` and `build_addon.py` are made of. None of it is shipped."""
