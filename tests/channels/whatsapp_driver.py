"""WhatsApp on a separate number, for the contract test."""

from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message

from symbiote.testing.whatsapp import GROUP, NUMBER, WhatsAppStandIn
from tests.running import eventually

PLACES = {"owner": "15550100", "guest": "15550155", "stranger": "15550177", "group": GROUP}


class WhatsAppDriver:
    channel = "whatsapp"
    lacks = frozenset({"buttons"})

    def __init__(self, daemon, owners=("+1 555 0100",), linked=True):
        self.daemon = daemon
        self.service = WhatsAppStandIn(daemon.folder / "whatsapp", linked=linked)
        section = self.service.section(owners=list(owners), guests=[PLACES["guest"]], groups=[GROUP])
        daemon.configure(channels=daemon.settings.get("channels", {}) | {"whatsapp": section})

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.daemon.stop()

    def link(self):
        return self.daemon.http.get("channels/whatsapp/link").json()

    def wait_connected(self):
        eventually(lambda: self.link()["state"] == "connected", 40)

    def chat_id(self, place):
        return PLACES[place]

    def say(self, person, text, *, group=False, mention=False, file=None):
        text = f"@{NUMBER} {text}" if mention else text
        body = self.service.file(*file, text) if file else Message(extendedTextMessage={"text": text})
        if mention:
            body.ListFields()[0][1].contextInfo.mentionedJID.append(f"{NUMBER}@s.whatsapp.net")
        return self._emit(person, body, group)

    def quote(self, person, text, *, group=False):
        place = "group" if group else person
        sent = [call for call in self.service.calls(PLACES[place]) if call.name == "SendMessage"][-1]
        original = Message.FromString(sent.payload)
        about = {"stanzaID": sent.id, "participant": f"{NUMBER}@s.whatsapp.net", "quotedMessage": original}
        self._emit(person, Message(extendedTextMessage={"text": text, "contextInfo": about}), group)

    def _emit(self, person, body, group):
        event = self.service.message(PLACES[person], body, chat=GROUP if group else "")
        event.Info.Pushname = person
        self.service.emit(event)
        return event

    def repeat(self, said):
        self.service.emit(said)

    def texts(self, place):
        return self.service.texts(PLACES[place])

    def files(self, place):
        return self.service.files(PLACES[place])

    def touched(self, place):
        return bool(self.service.calls(PLACES[place]))

    def outage(self, down):
        self.service.fail_sends(0 if down else None)

    def replied_to(self, place, said):
        sent = self.service.sent(PLACES[place])
        return any(each.extendedTextMessage.contextInfo.stanzaID == said.Info.ID for each in sent)

    def typing(self, place):
        return sum(call.name == "SendChatPresence" for call in self.service.calls(PLACES[place]))
