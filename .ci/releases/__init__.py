"""Hold the current code against every release: programs keep working, and stored data opens whole."""
