"""The MCP server, for agents that are not ours. It keeps no state, and nothing in it can decide a card."""
