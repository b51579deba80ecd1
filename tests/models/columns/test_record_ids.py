import polars as pl

from segfill_models.columns.record_ids import are_salesforce_ids, record_keys


def test_both_forms_of_a_salesforce_id_are_one_record():
    ids = pl.Series(["001A0000006Vm9rIAC", "001A0000006Vm9r", "001A0000006VM9r", None])
    assert record_keys(ids).to_list() == [ids[1], ids[1], ids[2], None]
    assert are_salesforce_ids(ids)


def test_other_ids_of_that_length_stay_whole():
    ids = pl.Series(["001A0000006Vm9rIAD", "123456789012345001", "123456789012345002"])
    assert record_keys(ids).equals(ids)
    assert not are_salesforce_ids(ids)
    assert not are_salesforce_ids(pl.Series(["000000000000001"]))
