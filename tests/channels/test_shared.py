import pytest

from symbiote.channels import sent
from symbiote.channels.buttons import choices, is_choice
from symbiote.config.home import Home
from symbiote.core.channels import Outgoing
from symbiote.core.commands import COMMANDS
from symbiote.core.people import Chat
from symbiote.storage import open_storage


def test_every_button_holds_a_choice():
    assert all(
        is_choice(each.command) for each in choices(Outgoing(id="a", chat=Chat("any", "1"), text="", approval="call_1"))
    )


@pytest.mark.parametrize("payload", ["", "/approve", "/approve always", "/deny a always", "/approve a\n", "/forget a"])
def test_a_payload_that_names_no_call_or_another_command_is_no_choice(payload):
    assert not is_choice(payload)


def test_the_commands_fit_the_services_menus():
    assert all(len(about) <= 100 for about in COMMANDS.values())


async def test_the_newest_sent_parts_outlast_a_restart(tmp_path, monkeypatch):
    monkeypatch.setattr(sent, "REMEMBERED", 3)
    (home := Home(tmp_path)).create()
    parts = sent.SentParts(open_storage(home).table("channels/pigeon"))
    for number in range(5):
        await parts.add("reply", number, f"id{number}")
    parts = sent.SentParts(open_storage(home).table("channels/pigeon"))
    assert [parts.get("reply", number) for number in range(5)] == [None, None, "id2", "id3", "id4"]
    assert parts.get("another", 4) is None
