"""Prints the OpenAPI document; `make openapi` keeps it in openapi/openapi.json."""

import json

from segfill.api.app import bare_app

print(json.dumps(bare_app().openapi(), indent=2, ensure_ascii=False))
