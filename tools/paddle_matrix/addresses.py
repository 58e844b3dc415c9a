"""Showing an index by its host alone, as a token can stand anywhere else in its address."""

import re

# A `file:` address has no host, and is a local path like any other.
_ADDRESS = re.compile(r"(?i)(?<!file)://(?P<authority>[^/?#\s]*)(?P<rest>\S*)")
_HOST = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d+)?")
_WHEEL = re.compile(r"/([\w.+!%-]+\.whl(\.metadata)?)$")
_PUNCTUATION = "`'\")>,.:;"


def hosts_only(text: str) -> str:
    """Each address is cut to its scheme and host. That of a wheel keeps the file's name."""
    return _ADDRESS.sub(_shown, text)


def _shown(address: re.Match[str]) -> str:
    closing = address[0][len(address[0].rstrip(_PUNCTUATION)) :]
    host = address["authority"].rpartition("@")[2].rstrip(_PUNCTUATION)
    if not _HOST.fullmatch(host):  # as when a password has a slash in it
        return f"://***{closing}"
    path = re.split(r"[?#]", address["rest"])[0].rstrip(_PUNCTUATION)
    wheel = _WHEEL.search(path)
    return f"://{host}/.../{wheel[1]}{closing}" if wheel else f"://{host}{closing}"
