"""Files in and out: uploads, imports and exports."""
