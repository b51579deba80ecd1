from hypothesis import given, settings
from hypothesis import strategies as st
from tests.support.api import fitted
from tests.support.deals import csv, deals

STARTS = [b"", b"a,b\n", b"PK\x03\x04", b"PAR1", b"\x1f\x8b", b"\xd0\xcf", b"\xff\xfe", b"[{"]
PIECES = [*",,,\n\n\n;\t\"'\r =-$%.e019", "NULL", "東京", "Total", "1/2/2026", "1e999", "inf"]
bodies = st.builds(bytes.__add__, st.sampled_from(STARTS), st.binary()) | st.lists(
    st.sampled_from([*PIECES, "Id", "Amount,Seats,Region\n"]), max_size=30
).map(lambda pieces: "".join(pieces).encode())
content_types = st.sampled_from(["text/csv", "application/json", "multipart/form-data; boundary=a"])


def test_arbitrary_bytes_never_get_a_500(sqlite_server):
    dataset = f"/v1/datasets/{sqlite_server.upload(csv(deals(20)), id_column='Id')}"
    routes = [
        ("POST", "/v1/datasets"),
        ("PUT", dataset),
        ("PATCH", dataset),
        ("POST", "/v1/fits"),
        ("POST", f"{fitted(sqlite_server)}/predictions"),
    ]

    @settings(derandomize=True, deadline=None, max_examples=60, database=None)
    @given(bodies, content_types)
    def check(body, content_type):
        for method, path in routes:
            headers = {"Content-Type": content_type}
            reply = sqlite_server.request(method, path, content=body, headers=headers)
            assert reply.status_code < 500, (method, path)

    check()
