from pathlib import Path

import pytest

from paddle_matrix import resources


@pytest.fixture
def own_baseline(cli, monkeypatch):
    """A copy that the test may update. Each call gives the file a new name, as reads are cached."""

    def renew(text=None):
        text = text or resources.BASELINE.read_text()
        path = Path(f"baseline-{len(list(Path().glob('baseline-*')))}.json").absolute()
        path.write_text(text)
        monkeypatch.setattr(resources, "BASELINE", path)
        return path

    return renew
