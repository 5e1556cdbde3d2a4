"""The contract test's hold on a real Synapse. Every room is encrypted."""

import uuid

from symbiote.testing.daemon import eventually
from tests.channels.synapse import PASSWORD, Gate, Person, register


class MatrixDriver:
    channel = "matrix"
    lacks = frozenset({"buttons"})

    def __init__(self, daemon):
        self.daemon, self.gate = daemon, Gate()
        self.agent = register("agent", inhibit_login=True)["user_id"]
        self.people = {name: Person(name, self.agent) for name in ("owner", "guest", "stranger")}
        owner, guest, stranger = self.people.values()
        self.rooms = {"group": owner.create(self.agent, guest.id, stranger.id), "owner": owner.create(self.agent)}
        section = {"homeserver": self.gate.url, "user": self.agent, "password": PASSWORD}
        section |= {"owners": [owner.id], "guests": [guest.id], "groups": [self.rooms["group"]]}
        daemon.configure(channels={"matrix": section})
        self._knocked = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in (*self.people.values(), self.gate):
            each.close()

    def wait_connected(self):
        eventually(lambda: self.daemon.http.get("status").json()["channels"]["matrix"]["state"] == "connected")
        self.people["owner"].meet_agent(self.rooms["owner"])
        for person in self.people.values():
            person.meet_agent(self.rooms["group"])

    def _room(self, place):
        """Whoever is no owner invites the agent, and is invited by it once admitted."""
        if place not in self.rooms:
            person = self.people[place]
            if place == "guest":
                person.create(self.agent)
            elif not self._knocked:
                self._knocked = True
                return person.create(self.agent)
            self.rooms[place] = person.room_from_agent()
        return self.rooms[place]

    def _reader(self, place):
        return self.people.get(place, self.people["owner"])

    def chat_id(self, place):
        return self.rooms["group"] if place == "group" else self.people[place].id

    def say(self, person, text, *, group=False, mention=False, file=None):
        sender, room = self.people[person], self._room("group" if group else person)
        content = {"msgtype": "m.text", "body": text}
        if file:
            name, mime, data = file
            content = sender.upload(name, mime, data[: 2**20], len(data)) | {"body": text or name}
        if mention:
            content |= {"body": f"{self.agent}: {text}", "m.mentions": {"user_ids": [self.agent]}}
        tx_id = uuid.uuid4().hex
        return sender.send(room, content, tx_id=tx_id), lambda: sender.send(room, content, tx_id=tx_id)

    def repeat(self, said):
        said[1]()

    def texts(self, place):
        return self._reader(place).texts(self.rooms.get(place, "none"))

    def files(self, place):
        reader = self._reader(place)
        contents = [each for each in reader.contents(self.rooms[place]) if "file" in each]
        return [(each["info"]["mimetype"], reader.download(each)) for each in contents]

    def touched(self, place):
        person = self.people[place]
        rooms = [room for room in list(person.client.rooms) if room != self.rooms["group"]]
        asked = any(room in path for room in rooms for _, path, _ in list(self.gate.requests))
        return asked or any(self.agent in person.members(room, joined=True) for room in rooms)

    def outage(self, down):
        self.gate.down = down

    def quote(self, person, text, *, group=False):
        place = "group" if group else person
        relation = {"m.in_reply_to": {"event_id": self._reader(place).events(self.rooms[place])[-1].event_id}}
        self.people[person].send(self.rooms[place], {"msgtype": "m.text", "body": text, "m.relates_to": relation})

    def replied_to(self, place, said):
        contents = self._reader(place).contents(self.rooms[place])
        return any(each.get("m.relates_to") == {"m.in_reply_to": {"event_id": said[0]}} for each in contents)

    def typing(self, place):
        route = f"{self.rooms[place]}/typing/"
        return sum(route in path and b"true" in body for _, path, body in list(self.gate.requests))
