import pytest

from symbiote.config.home import Home
from symbiote.config.load import load


@pytest.fixture
def config(tmp_path):
    home = Home(tmp_path)
    home.create()
    return load(home)


@pytest.fixture
def heard():
    return []
