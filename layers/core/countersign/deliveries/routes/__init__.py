"""The routes of deliveries and webhooks."""
