"""What was guessed, handed out and answered for each record of one label column.

A CRM keeps no trace of who wrote a value, so the ledger tells by the record's past. Where that
allows both readings, the value is `disputed`: neither learned from nor overwritten.
"""

from segfill_models.columns.ledger.entries import ENTRY, Event
from segfill_models.columns.ledger.ledger import Ledger
from segfill_models.columns.ledger.verdicts import Verdicts

__all__ = ["ENTRY", "Event", "Ledger", "Verdicts"]
