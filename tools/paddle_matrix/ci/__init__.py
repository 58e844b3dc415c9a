"""Plans for CI services, which are the only schedulers."""
