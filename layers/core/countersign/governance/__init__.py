"""The rules that every run is under: grants, the ledger, credits, the kill switch and the catalog."""
