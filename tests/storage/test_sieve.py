"""A sieve may pass too much, but never hides what a search or forgetting would have found."""

import json

import pytest

from symbiote.agent.erasure.alike import COMMON_FROM, Alike
from symbiote.agent.session.search import search
from symbiote.agent.session.store import SessionStore
from symbiote.agent.session.views import listings
from symbiote.core import events as ev
from symbiote.core.erasure import Item, Words
from symbiote.core.inbound import Inbound
from symbiote.core.people import OWNER, Chat
from symbiote.core.redact import Redactor
from symbiote.storage.files.log import STRETCH
from symbiote.storage.files.storage import FileStorage

ODD_WORDS = ['6"x4"y', "C:\\Users\\dana", "a/b", "Straße", "ZOË", "東京", "bell\aring", "+++", "हिन्दी"]


@pytest.fixture
def sessions(tmp_path):
    sessions = SessionStore(FileStorage(tmp_path, Redactor()))
    first = Inbound(session_id="chat", text="Hello", sender=OWNER, chat=Chat("http", "chat"))
    sessions.journal("chat").append(ev.Accepted(first), ev.Sent("heron " + "x" * STRETCH))
    return sessions


@pytest.mark.parametrize("word", ODD_WORDS)
def test_a_search_finds_words_far_apart_however_they_are_stored(sessions, word):
    sessions.journal("chat").append(ev.Sent(f"One\n{word}\ttwo"))
    among = listings(sessions, OWNER)
    assert search(sessions, among, f"HERON {word.lower()}") and not search(sessions, among, f"egret {word}")


@pytest.mark.parametrize("word", ODD_WORDS)
@pytest.mark.parametrize("escaped", [False, True])
def test_forgetting_sees_words_in_a_calls_arguments(sessions, word, escaped):
    journal, arguments = sessions.journal("chat"), json.dumps({"text": word}, ensure_ascii=escaped).replace("/", "\\/")
    assert not journal.may_hold(Words("egret").may_be_in)
    journal.append(ev.ToolStarted("call", "write", arguments))
    assert journal.may_hold(Words(word).may_be_in)


def test_a_common_word_is_given_up_and_a_rare_one_is_still_listed():
    alike = Alike(["The heron of Zanzibar"], Words())
    texts = [*["a heron"] * (COMMON_FROM + 1), "in Zanzibar"]
    items = [Item(id=str(n), kind="message", text=text, audience="owner") for n, text in enumerate(texts)]
    assert alike.ranked([item for item in items if alike.matches(item)]) == items[-1:]
    assert alike.may_be_in("in Zanzibar") and not alike.may_be_in("a heron")
