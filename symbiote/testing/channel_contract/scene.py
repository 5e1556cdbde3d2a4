"""The daemon, the model and the service that a channel's cases share."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from symbiote.core.messages import UserMessage
from symbiote.testing.channel_driver import Driver, Person, Place, Upload
from symbiote.testing.daemon import Daemon, eventually
from symbiote.testing.script import Seen, Step
from symbiote.testing.server import ModelServer


@dataclass
class Scene:
    chat: Driver
    daemon: Daemon
    model: ModelServer
    _numbers: Iterator[int] = field(default_factory=itertools.count)

    def start(self) -> None:
        self.daemon.start()
        self.chat.wait_connected()

    def script(self, *steps: Step) -> str:
        """From now on, each turn takes these steps and ends with words never said before, which are returned."""
        answer = f"Answer{next(self._numbers):03}"
        self.model.on("", *steps, answer)
        return answer

    def ask(self, person: Person, text: str, *steps: Step, group: bool = False, file: Upload | None = None) -> Seen:
        """Have one exchange, and return the model's last request."""
        answer = self.script(*steps)
        self.chat.say(person, text, group=group, mention=group, file=file)
        self.arrives("group" if group else person, answer)
        return self.turns()[-1]

    def provoke(self, person: Person, text: str, expected: str, file: Upload | None = None) -> None:
        """Write in private, and wait for one more message with the expected words."""
        before = self.count(person, expected)
        self.chat.say(person, text, file=file)
        self.arrives(person, expected, before + 1)

    def count(self, place: Place, words: str) -> int:
        return sum(text.count(words) for text in self.chat.texts(place))

    def arrives(self, place: Place, words: str, times: int = 1) -> None:
        try:
            eventually(lambda: self.count(place, words) >= times, 30)
        except AssertionError:
            raise AssertionError(f"{words!r} did not reach the {place}: {self.chat.texts(place)[-3:]}") from None

    def turns(self) -> list[Seen]:
        """The model's requests, without those of background work."""
        return [seen for seen in self.model.requests if seen.tools]

    def leave_unsent(self, text: str, *steps: Step) -> str:
        """The owner writes during an outage. Returns the answer once it waits on disk."""
        answer = self.script(*steps)
        self.chat.say("owner", text)
        eventually(lambda: self.model.saw(text))
        session = self.daemon.http.get("sessions").json()["sessions"][0]["id"]
        self.daemon.wait_for("reply.queued", session, containing=answer)
        return answer


def said_to(seen: Seen) -> str:
    """What people said in the request's chat."""
    return "\n".join(each.text for each in seen.messages if isinstance(each, UserMessage))
