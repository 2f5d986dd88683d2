"""Published agents and skills, and each workspace's deployments of them."""
