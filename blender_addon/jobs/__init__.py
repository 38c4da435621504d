"""The work behind the operators, as tasks that pause so that Blender stays usable."""
