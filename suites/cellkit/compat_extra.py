"""How each release names oneDNN."""

from __future__ import annotations

from pathlib import Path


def onednn_flags() -> list[str]:
    """The flags that switch oneDNN on. Newer releases have both names, and keep them apart."""
    from paddle.base import core

    return [flag for flag in ("FLAGS_use_mkldnn", "FLAGS_use_onednn") if flag in core.globals()]


def onednn_library() -> str:
    """The copy of oneDNN that the wheel ships, and has loaded."""
    import paddle

    libraries = sorted(Path(paddle.__file__).parent.glob("libs/*dnnl.*"))
    if not libraries:
        raise FileNotFoundError("this wheel ships no oneDNN library")
    return str(libraries[0])
