"""The release sign-off: what a policy requires, the decision, and its record."""
