"""Email that tells a member that a card waits, is about to expire or has been decided."""
