import psycopg
import pytest
from tests.support.api import Model, as_table, refused
from tests.support.deals import deals
from tests.support.server import serve

COLUMNS = """"Id" text, "Amount" numeric(9, 2), "Seats" int, "Region" text, "Truth" text,
    "Segment" text, "Key" uuid DEFAULT gen_random_uuid(), "Closed" date DEFAULT '2026-04-01',
    "Long" numeric(18) DEFAULT 123456789012345678"""


@pytest.fixture(scope="module")
def warehouse(postgres):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE TABLE deals ({COLUMNS})")
        insert = "INSERT INTO deals VALUES (%s, %s, %s, %s, %s, %s)"
        connection.cursor().executemany(insert, deals().rows())
        yield url, connection


@pytest.fixture(scope="module")
def puller(warehouse):
    queries = {
        "crm": """SELECT * FROM deals WHERE "Region" LIKE '%st' ORDER BY 1""",
        "broken": "SELECT secret_column FROM deals",
        "writing": "SELECT * FROM deals FOR UPDATE",
        "empty": "SELECT * FROM deals WHERE false",
        "endless": "SELECT generate_series(1, 100000) AS n",
    }
    settings = {f"sources__{name}__url": warehouse[0] for name in queries}
    settings |= {f"sources__{name}__query": query for name, query in queries.items()}
    with serve(**settings, limits__rows=1000) as started:
        yield started


def test_each_refit_pulls_the_source(puller, warehouse):
    dataset = puller.call("POST", "/v1/datasets?source=crm").json()
    types = {column["name"]: column["type"] for column in dataset["columns"]}
    assert (dataset["source"], types["Amount"], types["Closed"]) == ("crm", "number", "date")

    model = Model(puller, dataset_id=dataset["id"])
    first = model.refit()
    assert model.refit()["id"] == first["id"]
    warehouse[1].execute("""UPDATE deals SET "Segment" = "Truth" WHERE "Id" = '00000'""")
    assert model.refit()["quality"]["skill"]["labelled"] == 451
    row = as_table(puller.get(f"{model.path}/filled")).row(0, named=True)
    assert (row["Id"], row["Long"]) == ("00000", "123456789012345678")


@pytest.mark.parametrize(
    ("source", "status", "cause"),
    [
        ("broken", 502, "UndefinedColumn"),
        ("writing", 502, "ReadOnly"),
        ("empty", 502, "no rows"),
        ("endless", 413, "1,000 rows"),
        ("SELECT 1", 422, "broken, crm"),
    ],
)
def test_a_source_that_fails_keeps_its_secrets(puller, postgres, source, status, cause):
    detail = refused(puller.post("/v1/datasets", params={"source": source}), status)
    assert cause in detail
    for secret in (postgres.password, "secret_column"):
        assert secret not in detail + puller.log.read_text()
