"""The part of a batch run that happens in Blender: characters, filming and exports."""
