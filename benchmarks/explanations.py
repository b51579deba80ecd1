"""Reasons and similar rows over HTTP: for one new record, one row, and 10,000 rows."""

import statistics
from functools import partial

from tests.support.server import serve

from benchmarks.measuring import print_table, timed
from benchmarks.shapes import Shape, deals
from benchmarks.text_at_scale import accounts

ROWS = 40_000


def main() -> None:
    columns = deals(Shape(unlabelled=0.3), ROWS, seed=0)
    tables = {
        "12 columns": (columns, "industry"),
        "names and a number": (accounts(ROWS, 0), "Industry"),
    }
    rows = []
    with serve() as server:
        for name, (table, label) in tables.items():
            dataset = server.upload(table.write_csv().encode())
            fit = f"/v1/fits/{server.fit(dataset, {'kind': 'segment', 'segment': label})}"
            ask = partial(server.read, f"{fit}/explanations")
            first, _ = timed(partial(ask, limit=1))
            blank = table[label].is_null().arg_true()[:30]
            predict = partial(server.call, "POST", f"{fit}/predictions?explain=true")
            one = [timed(partial(ask, row=row))[0] for row in blank]
            new = [timed(partial(predict, content=table[row].write_csv()))[0] for row in blank]
            many, page = timed(partial(ask, limit=10_000))
            assert len(page["items"]) == 10_000
            rows.append([name, *(1000 * statistics.median(t) for t in ([first], one, new)), many])
    print_table(["table", "first, ms", "one row, ms", "one record, ms", "10,000 rows, s"], rows)


if __name__ == "__main__":
    main()
