"""Approval rules: which writes need a second person, and who that may be."""
