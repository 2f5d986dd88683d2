"""Changes to a workspace's structure: objects, fields, options and relations."""
