"""What a cell does with a model that is given as its source."""
