"""`census`: its rounds, and the count of what it covered."""
