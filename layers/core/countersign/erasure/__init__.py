"""Erase a person from a workspace, or delete a whole workspace. Neither is a tool, so no agent can do either."""
