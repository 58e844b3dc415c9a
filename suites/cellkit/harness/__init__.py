"""What runs the tests in a cell and reports on them. Tests import nothing from here."""
