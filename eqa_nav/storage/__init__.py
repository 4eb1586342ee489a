"""Files: caches, pretrained models, weights and atomic writes."""
