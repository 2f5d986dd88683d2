"""All that is sent outside after a commit: the effects of tools, and the events of webhooks."""
