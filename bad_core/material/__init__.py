"""What a model learns from, in training and in teaching: clips, cut into examples and masked."""
