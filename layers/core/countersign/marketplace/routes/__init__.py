"""REST routes of the shared catalog, and of a workspace's deployments."""
