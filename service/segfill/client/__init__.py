"""A client for a segfill server, with the library's calls and results."""

from segfill.client.client import Client
from segfill.client.connection import ServerError

__all__ = ["Client", "ServerError"]
