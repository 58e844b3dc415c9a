"""Sparse operators. A model's inputs and outputs are dense, so each case builds its own."""

from cellkit.cases.formula import formulas

_COO = "s = sparse.sparse_coo_tensor(t([[0, 1, 1], [2, 0, 3]]), unit[0, :3], [2, 4])"
_VOXELS = (
    "s = sparse.sparse_coo_tensor(t([[0, 0], [0, 1], [1, 1], [0, 2]]), tall[:2], [1, 3, 3, 3, 4])"
)

SPARSE = formulas(
    *(
        f"{_COO}; sparse.{function}(s).to_dense()"
        for function in (
            *("abs", "asin", "asinh", "atan", "atanh", "expm1", "log1p", "neg", "sin", "sinh"),
            *("sqrt", "square", "tan", "tanh", "coalesce", "nn.functional.relu"),
            *("nn.functional.relu6", "nn.functional.softmax"),
        )
    ),
    *(
        f"{_COO}; sparse.{call}.to_dense()"
        for call in (
            *(
                "pow(s, 1.5)",
                "cast(s, 'int32', 'float64')",
                "nn.functional.leaky_relu(sparse.neg(s), 0.3)",
            ),
            *("add(s, s)", "subtract(s, sparse.sin(s))", "multiply(s, s)", "divide(s, 0.3)"),
            *("sum(s, 1)", "reshape(s, [4, 2])", "transpose(s, [1, 0])"),
            "slice(s, [1], [1], [4])",
        )
    ),
    f"{_COO}; s.values(), s.indices()",
    *(
        f"s = sparse.sparse_coo_tensor(t([[0, 1]]), row[:2]{shape}); "
        "sparse.divide(s, sparse.sin(s)).values()"
        for shape in (", [2]", "")
    ),
    f"{_COO}; sparse.isnan(s).values(), -unit",
    f"{_COO}; sparse.sin(s.to_sparse_csr()).to_dense()",
    f"{_VOXELS}; sparse.nn.Conv3D(4, 2, 2)(s).to_dense()",
    f"{_VOXELS}; sparse.nn.functional.max_pool3d(s, 2, 1).to_dense()",
    f"{_VOXELS}; sparse.nn.BatchNorm(4)(s).to_dense()",
    "sparse.sin(ties.to_sparse_coo(2)).to_dense()",
)

FAMILIES = [SPARSE]
