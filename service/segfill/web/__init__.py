"""What people look at: the page, the API's documentation and, in `report`, a fit's report."""

from segfill.web.pages import REPORT_POLICY, router

__all__ = ["REPORT_POLICY", "router"]
