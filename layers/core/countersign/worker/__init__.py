"""What runs with nobody's request open: the runner of tasks, jobs, and the scheduler's tick."""
