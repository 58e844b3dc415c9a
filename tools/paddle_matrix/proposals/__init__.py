"""`known-issues --propose`: drafts of entries, from the failures in results."""
