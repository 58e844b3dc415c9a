"""What the user wrote down: the matrix, its cells, candidate wheels and known issues."""
