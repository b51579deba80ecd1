import polars as pl
import pytest

from segfill_models.columns.ledger import Ledger

IDS = pl.Series([f"r{number}" for number in range(90)])
GUESSES = ["a"] * 20 + ["b"] * 20 + ["c"] * 20
RECORDED = ["a", "b", "c"] * 10


class Crm:
    """Sixty blank records, then thirty that people have labelled."""

    def __init__(self):
        self.labels, self.pages = pl.Series("S", [None] * 60 + RECORDED), []

    def _note(self, entries):
        self.pages.append((len(self.pages), entries))

    def send(self, rows, labels, load=True):
        self._note(pl.DataFrame({"id": IDS[list(rows)], "label": labels, "event": "guessed"}))
        return self.type(rows, labels) if load else self

    def type(self, rows, labels):
        self.labels = self.labels.clone().scatter(list(rows), labels)
        return self

    def rename(self, **names):
        self.labels = self.labels.replace(names)
        return self

    def look(self, **marks):
        verdicts = Ledger.of(self.pages).judge(IDS, self.labels, pl.DataFrame(marks))
        self._note(verdicts.news)
        return verdicts.rows["event"].to_list()[:60]


@pytest.fixture
def crm():
    return Crm().send(range(60), GUESSES)


def test_a_second_look_finds_nothing_new(crm):
    assert crm.type([0], "b").type([1], None).look() == ["answered", "blank"] + ["echoed"] * 58
    crm.look()
    assert crm.pages[-1][1].is_empty()


@pytest.mark.parametrize("names", [{"a": "x"}, {"a": "b"}, {"a": "b", "b": "a"}])
@pytest.mark.parametrize("seen_first", [True, False])
def test_renamed_guesses_stay_guesses(crm, names, seen_first):
    if seen_first:
        crm.look()
    assert crm.type([0], "c").rename(**names).look() == ["answered"] + ["echoed"] * 59
    assert crm.rename(c="y").look() == ["answered"] + ["echoed"] * 59


def test_a_correction_survives_a_merge_with_the_guess(crm):
    crm.type([0], "b").type([20], "a").look()
    events = crm.rename(a="b").look()
    assert (events[0], events[20], events.count("echoed")) == ("answered", "answered", 58)


def test_a_rename_is_found_although_the_newest_file_was_lost(crm):
    crm.look()
    crm.send(range(20), "b", load=False)
    assert crm.rename(a="x").look() == ["echoed"] * 60


def test_a_person_may_go_back_to_an_earlier_guess(crm):
    crm.look()
    crm.send(range(10), "b").look()
    assert crm.type([0], "a").look()[:2] == ["answered", "echoed"]


def test_a_revision_that_is_put_back_the_same_day_is_left_alone(crm):
    crm.look()
    assert crm.send(range(10), "b").type([0], "a").look()[:2] == ["disputed", "echoed"]


def test_peoples_labels_show_a_swap_that_a_few_guesses_could_not():
    crm = Crm()
    crm.look()
    crm.send([0, 20], ["a", "b"])
    assert set(crm.rename(a="b", b="a").look()) == {"echoed", None}


def test_a_file_that_is_loaded_again_teaches_nothing(crm):
    crm.look()
    crm.send(range(10), "b").look()
    assert crm.type(range(60), GUESSES).look() == ["disputed"] * 10 + ["echoed"] * 50


def test_a_late_file_teaches_nothing_where_it_overwrites_a_person():
    crm = Crm().send(range(60), GUESSES, load=False)
    crm.type([0], "b").look()
    assert crm.type(range(60), GUESSES).look() == ["disputed"] + ["echoed"] * 59


def test_marks_confirm_a_guess_for_good_but_hide_no_correction(crm):
    marks = ["recorded"] + ["imputed"] * 59 + [None] * 30
    expected = ["answered"] * 2 + ["echoed"] * 58
    assert crm.type([1], "b").look(S_source=marks) == expected == crm.look()


def test_the_ledger_knows_its_table_again(crm):
    ledger, renamed = Ledger.of(crm.pages), crm.labels.replace(["a", "b"], ["x", "y"])
    assert ledger.is_echoed_by(IDS, crm.labels, verbatim=True)
    assert ledger.is_echoed_by(IDS, renamed, verbatim=False)
    assert not ledger.is_echoed_by(IDS, renamed, verbatim=True)
    assert not ledger.is_echoed_by(IDS, crm.labels.shuffle(seed=0), verbatim=False)
    assert not ledger.is_echoed_by(IDS, pl.Series(["a"] * 90), verbatim=False)
