from symbiote.testing import call
from symbiote.testing.channel_contract import ChannelContract
from symbiote.testing.telegram_driver import TelegramDriver
from tests.running import eventually


class TestTelegram(ChannelContract):
    driver = TelegramDriver

    def test_the_buttons_go_once_the_owner_has_decided(self, scene):
        scene.provoke("owner", "/new", "Started a new conversation")
        answer = scene.script(call("write", path="third.txt", content="x"))
        scene.provoke("owner", "write it down", "third.txt")
        scene.chat.press("owner", scene.chat.question(), "Deny")
        scene.arrives("owner", answer)
        assert eventually(lambda: not scene.chat.question())
