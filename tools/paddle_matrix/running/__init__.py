"""Running cells: one supervised pytest process for each, and its result."""
