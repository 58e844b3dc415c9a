"""`check`: a user's export, tried on each release and loader."""
