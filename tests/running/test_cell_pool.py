"""The cells that `check` and its kin call functions in."""

import pytest

from paddle_matrix import system
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.running.calls import CellPool
from support import AST


@pytest.mark.paddle
@pytest.mark.own_process
def test_an_error_is_not_hidden_by_the_end_of_the_cells_that_it_stopped(cli):
    matrix = load_matrix()
    with pytest.raises(UsageError), CellPool(matrix, []) as pool:
        pool.get(matrix.by_id[AST])
        with system.stopping_children():
            raise UsageError
