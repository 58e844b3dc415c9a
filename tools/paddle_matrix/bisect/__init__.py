"""`bisect`: the release at which good turns into bad."""
