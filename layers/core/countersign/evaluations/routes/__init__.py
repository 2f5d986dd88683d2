"""REST routes of suites, their runs and certifications."""
