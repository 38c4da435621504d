"""The sidebar, the timeline's lane of blocks, the viewport's overlay, and their menus."""
