"""Ways of saving other than a plain `jit.save`: what their tests and cases share."""
