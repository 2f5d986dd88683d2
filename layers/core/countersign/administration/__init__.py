"""The record of who changed the approval rules, the members and the roles."""
