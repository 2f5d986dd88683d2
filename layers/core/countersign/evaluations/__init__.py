"""Run a suite through the real graph: each case is a conversation in a workspace of its own."""
