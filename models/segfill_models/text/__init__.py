"""Words as numbers: n-grams, which need no download, and a pretrained sentence encoder."""
