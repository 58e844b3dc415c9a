"""What is known of Paddle's faults: how one shows, whether it is a listed one, and finding it."""
