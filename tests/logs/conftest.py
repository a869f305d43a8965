import pytest

from tb_ensemble_plugin.logs import batches


@pytest.fixture(params=[300, 1 << 20])
def any_buffer_size(request, monkeypatch):
    """A tiny buffer puts its edges everywhere in a small file."""
    monkeypatch.setattr(batches, "BUFFER_SIZE", request.param)
