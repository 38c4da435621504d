"""Measuring a model: prompt checks, retrieval, physical quality and editing."""
