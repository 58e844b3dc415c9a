"""Which loads across releases are promised to work."""

from packaging.version import Version

from paddle_matrix.config.schema import Promise
from paddle_matrix.config.selectors import ranking_version

# The IR mode, which decides the file format, and the version.
Side = tuple[str, str]

# The "loader" of the checkpoints that `exchange` carries. Their format is the same in each IR mode.
CHECKPOINT_LOADER = "set_state_dict"


def is_promised(promise: Promise, loader: str, *, writer: Side, reader: Side) -> bool:
    loaders = promise.same_format if writer[0] == reader[0] else promise.other_format
    written, read = (Version(ranking_version(version)) for _, version in (writer, reader))
    in_reach = {"same": written == read, "same-or-older": written <= read, "all": True}
    return loader in (*loaders, CHECKPOINT_LOADER) and in_reach[promise.writers]
