"""Connections, tenant transactions and migrations."""

from countersign.db.pending import Pending
from countersign.db.transactions import Fenced, Row, Stopped, Tx, as_json, transaction

__all__ = ["Fenced", "Pending", "Row", "Stopped", "Tx", "as_json", "transaction"]
