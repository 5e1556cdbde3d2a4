import pytest


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """On a busy machine, a store would give up waiting for its indexes and answer with what it has."""
    for module in "store", "facts.table", "facts.meaning":
        monkeypatch.setattr(f"symbiote.memory.{module}.PATIENCE", 60)
