"""The page, and the API's documentation."""

from segfill.web.pages import router

__all__ = ["router"]
