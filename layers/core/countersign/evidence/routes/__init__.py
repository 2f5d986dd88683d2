"""REST routes of evidence, incidents and facts."""
