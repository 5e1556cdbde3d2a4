import pytest

from tests.voice.sounds import SpeechService


@pytest.fixture
def service():
    with SpeechService() as service:
        yield service


@pytest.fixture(scope="session")
def whisper(tmp_path_factory):
    from tests.voice.whisper import convert_tiny

    return str(convert_tiny(tmp_path_factory.mktemp("whisper")))
