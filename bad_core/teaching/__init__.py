"""Teaching the model moves and styles from the user's own clips. Only `lessons` needs no torch."""
