"""Your own tools. The layer ships this package, and `TOOL_MODULES=custom_tools` loads every module in it."""
