"""Prompts to features, with a frozen text encoder: MiniLM or CLIP."""

from .encoder import BulkFeatures, TextEncoder, TextFeatures

__all__ = ["BulkFeatures", "TextEncoder", "TextFeatures"]
