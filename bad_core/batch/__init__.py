"""A shot list in, videos and clips out. The work in Blender is done by child processes."""
