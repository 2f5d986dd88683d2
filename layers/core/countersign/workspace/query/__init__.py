"""Reading records: filters, sorts, search and aggregates, all worked out in the database."""
