from hypothesis import given
from hypothesis import strategies as st

from symbiote.channels.split import length, split
from tests.plugins import install_example
from tests.running import eventually


def test_the_example_channel_plugs_in(daemon):
    mailbox = daemon.folder / "mailbox"
    (mailbox / "me").mkdir(parents=True)
    (mailbox / "me/1.txt").write_text("hello")
    install_example(daemon, "folder_channel")
    daemon.configure(channels={"folder": {"path": str(mailbox), "owners": ["me"]}}).start()
    assert eventually(lambda: [each.read_text() for each in mailbox.glob("me/*.md") if each.stat().st_size]) == [
        "Noted."
    ]


def test_an_unknown_channel_or_key_is_named(daemon):
    assert '"discord"' in daemon.configure(channels={"discrod": {}}).run("start").stderr
    assert '"owners"' in daemon.configure(channels={"discord": {"owner": []}}).run("start").stderr


lines = st.text("ab 😀", max_size=300) | st.text("x", min_size=90, max_size=110)
blocks = lines | st.lists(lines, max_size=8).map(lambda body: "\n".join(["```python", *body, "```"]))


@given(st.lists(blocks, max_size=8).map("\n".join), st.integers(100, 200))
def test_splitting_keeps_every_word_the_limit_and_the_fences(text, limit):
    def words(text):
        return "".join(text.replace("```python", "").replace("```", "").split())

    parts = split(text, limit)
    assert all(0 < length(part) <= limit and part.count("```") % 2 == 0 for part in parts)
    assert "".join(map(words, parts)) == words(text)
