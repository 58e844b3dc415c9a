"""Each command as a plain function from typed options to a result. The fronts only call them."""
