"""The files that `jit.save` writes: finding them, reading them without Paddle, and their inputs."""
