"""A whole workspace in one file: write it out, and restore it into an empty workspace."""
