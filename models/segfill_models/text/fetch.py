"""Fetches the sentence encoder ahead of the first fit. An install goes on without it."""

import sys

from segfill_models.text.hub import UnreachableError, configured_name, find_encoder

if name := configured_name():
    try:
        find_encoder(name, patience=None)
    except UnreachableError as reason:
        print(f"segfill: {reason}. Until it is, text is read by n-grams alone.", file=sys.stderr)
