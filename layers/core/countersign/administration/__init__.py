"""The list of who changed the approval rules, the members and the roles, and who exported what."""
