"""One solver under every kind of request: a timeline of prompts, kept frames and constraints."""
