"""How writers share a workspace: locks, waits, and work that is too long to wait for."""
