import pytest

from symbiote.testing import call
from symbiote.testing.channel_contract import ChannelContract
from symbiote.testing.telegram_driver import TelegramDriver
from tests.running import eventually


class TestTelegram(ChannelContract):
    driver = TelegramDriver

    @pytest.mark.parametrize(
        ("path", "labels"), [("fourth.txt", ["Approve", "Always", "Deny"]), (".git/config", ["Approve", "Deny"])]
    )
    def test_always_is_offered_where_it_can_be_given_and_the_buttons_go_with_the_decision(self, scene, path, labels):
        scene.provoke("owner", "/new", "Started a new conversation")
        answer = scene.script(call("write", path=path, content="x"))
        scene.provoke("owner", "write it down", path)
        question = eventually(scene.chat.question)
        assert [each["text"] for each in question["given"]["reply_markup"]["inline_keyboard"][0]] == labels
        scene.chat.press("owner", question, "Deny")
        scene.arrives("owner", answer)
        assert eventually(lambda: not scene.chat.question())
