"""Training a model from captioned motion."""
