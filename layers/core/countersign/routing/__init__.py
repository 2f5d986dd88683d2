"""What every REST route is built from: the caller, paging, and a task as REST shows it."""
