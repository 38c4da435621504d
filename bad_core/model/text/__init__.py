"""Prompts to features, with the frozen text half of OpenAI's CLIP ViT-B/32."""

from .encoder import BulkFeatures, TextEncoder, TextFeatures

__all__ = ["BulkFeatures", "TextEncoder", "TextFeatures"]
