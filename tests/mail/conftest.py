import pytest

from tests.mail.servers import dovecot, smtp_server


@pytest.fixture(scope="module")
def imap():
    with dovecot() as server:
        yield server


@pytest.fixture
def smtp():
    with smtp_server() as server:
        yield server
