"""Charts by email: when each is due, who gets it, and what the mail says."""
