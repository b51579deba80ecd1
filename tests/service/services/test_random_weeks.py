"""Whatever a week brings, no guess is learned from, no person's label is lost, and no write-back
rests on rejected data."""

import numpy as np
import polars as pl
import pytest
from tests.support.api import Model, all_pages, as_table
from tests.support.deals import SEGMENTS, deals, scrambled

BROKEN_FEEDS = [
    lambda table: table.with_columns(pl.col("Amount").shuffle(seed=1)),
    lambda table: table.with_columns(Amount=pl.lit(None, pl.Float64)),
    lambda table: table.with_columns(Segment=pl.lit(None, pl.String)),
    lambda table: table.head(len(table) // 2),
    scrambled,
]


class Crm:
    """It knows who wrote each label, which its exports do not say."""

    def __init__(self, rng):
        self.rng, self.rows, self.names = rng, {}, {name: name for name in SEGMENTS}
        self.by_people, self.on_the_way, self.ever_guessed = set(), set(), set()
        self.add(deals(seed=int(rng.integers(1000))))

    def add(self, table):
        for row in table.to_dicts():
            self.rows[row["Id"]] = row | {"Segment": self.names.get(row["Segment"])}
            self.by_people |= {row["Id"]} if row["Segment"] else set()

    def some(self, ids, most):
        ids = self.rng.permutation(sorted(ids))
        return [self.rows[id_] for id_ in ids[: self.rng.integers(most + 1)]]

    def changed_deal(self):
        return deals(1, seed=int(self.rng.integers(10**6))).drop("Id", "Segment").row(0, named=True)

    def work(self, day):
        self.add(deals(8, seed=int(self.rng.integers(1000)), first_id=1000 * day))
        for row in self.some(self.rows.keys() - self.by_people, 8):
            row |= self.changed_deal()
        for row in self.some(self.rows.keys() - self.by_people, 8):
            deal = self.changed_deal()
            label = self.names[deal["Truth"]]
            # Nothing could tell a person who types the very guess from the file that brings it.
            if label != row["Segment"] and (row["Id"], label) not in self.on_the_way:
                row |= deal | {"Segment": label}
                self.by_people.add(row["Id"])
        for row in self.some(self.rows, 2):
            self.on_the_way.add((row["Id"], row["Segment"]))
            row["Segment"] = None
            self.by_people.discard(row["Id"])

    def rename(self, day):
        one, other = map(str, self.rng.choice(list(self.names.values()), 2, replace=False))
        new = {one: f"Tier {day}"} if self.rng.random() < 0.6 else {one: other, other: one}
        self.names = {truth: new.get(name, name) for truth, name in self.names.items()}
        for row in self.rows.values():
            row["Segment"] = new.get(row["Segment"], row["Segment"])
        self.ever_guessed |= {(id_, new.get(label, label)) for id_, label in self.ever_guessed}
        self.on_the_way |= {(id_, new.get(label, label)) for id_, label in self.on_the_way}

    def expect(self, file):
        self.on_the_way |= set(file["Id", "Segment"].rows())
        self.ever_guessed |= self.on_the_way

    def load(self, file):
        for id_, label in file["Id", "Segment"].rows():
            self.rows[id_]["Segment"] = label
            self.by_people.discard(id_)

    def synced(self):
        """segfill has seen the table, so it knows which guesses have arrived."""
        self.on_the_way -= {(id_, row["Segment"]) for id_, row in self.rows.items()}

    def export(self):
        return pl.DataFrame(list(self.rows.values()), infer_schema_length=None)


def check_what_was_learned(server, fit, crm):
    path = f"/v1/fits/{fit['id']}/probabilities"
    learned = crm.rows.keys() - {item["id"] for item in all_pages(server, path, limit=999)}
    assert learned <= crm.by_people
    # A person's label that repeats an old guess may be in doubt. It is still never overwritten.
    unlearned = {(id_, crm.rows[id_]["Segment"]) for id_ in crm.by_people - learned}
    assert unlearned <= crm.ever_guessed


@pytest.mark.parametrize("seed", range(3))
def test_a_random_week(sqlite_server, seed):
    server, rng = sqlite_server, np.random.default_rng(seed)
    crm = Crm(rng)
    model, late, written = Model(server, crm.export()), None, 0
    model.refit()
    for day in range(1, 8):
        crm.work(day)
        if late is not None:
            crm.load(late)
            late = None
        if rng.random() < 0.25:
            crm.rename(day)
        if rng.random() < 0.3:
            model.replace(BROKEN_FEEDS[rng.integers(len(BROKEN_FEEDS))](crm.export()))
            if rng.random() < 0.7:
                server.post(f"{model.path}/refits", headers={"Prefer": "wait=60"})
            assert server.post(f"{model.path}/write-backs").status_code in (409, 422)
            continue
        fit = model.refit(crm.export())
        assert fit["review"]["promoted"], fit["review"]
        check_what_was_learned(server, fit, crm)
        crm.synced()

        options = {"resend": bool(rng.integers(2)), "max_rows": int(rng.integers(60, 200))}
        file = as_table(server.post(f"{model.path}/write-backs", json=options))
        assert not crm.by_people & set(file["Id"])
        crm.expect(file)
        written += len(file)
        fate = rng.choice(["loaded", "late", "lost"], p=[0.6, 0.25, 0.15])
        if fate == "loaded":
            crm.load(file)
        late = file if fate == "late" else None
    assert written >= 60
