"""Encodes each line of JSON texts that it reads. It runs in an environment of its own, because
sentence-transformers does not install beside segfill's version of tokenizers.
"""

import json
import pickle
import sys

from sentence_transformers import SentenceTransformer

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
for line in sys.stdin:
    pickle.dump(model.encode(json.loads(line), normalize_embeddings=True), sys.stdout.buffer)
    sys.stdout.flush()
