"""Run schedules and triggers. What they say is part of the structure, in `workspace.automations`."""
