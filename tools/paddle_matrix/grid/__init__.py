"""The grid: one model of all results, which feeds every format and the sign-off."""
