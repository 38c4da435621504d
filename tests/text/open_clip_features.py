"""`python open_clip_features.py OUT.npz PROMPT...` saves what open_clip makes of the prompts."""

import sys
from unittest.mock import MagicMock

import numpy as np
import torch

# open_clip imports these for images alone, and they don't load beside a CPU-only torch.
for name in ("", ".ops", ".ops.misc", ".transforms", ".transforms.functional"):
    sys.modules["torchvision" + name] = MagicMock()
sys.modules["timm"] = None

import open_clip  # noqa: E402

model = open_clip.create_model("ViT-B-32-quickgelu", pretrained="openai").eval()
ids = open_clip.get_tokenizer("ViT-B-32-quickgelu")(sys.argv[2:])
words = []
model.ln_final.register_forward_hook(lambda layer, inputs, output: words.append(output))
with torch.no_grad():
    sentence = model.encode_text(ids)
np.savez(sys.argv[1], ids=ids, sentence=sentence, words=words[0])
