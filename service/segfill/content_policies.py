"""The content security policies of a report and of the page: nothing comes from another host."""

_NOTHING_ELSE = "default-src 'none'; base-uri 'none'; form-action 'none'"

REPORT_POLICY = f"{_NOTHING_ELSE}; style-src 'unsafe-inline'; img-src data:"
# Inline styles are allowed because a report shown in the page inherits this policy.
PAGE_POLICY = (
    f"{_NOTHING_ELSE}; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; frame-ancestors 'none'"
)
