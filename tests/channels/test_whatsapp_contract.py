from symbiote.testing.channel_contract import ChannelContract
from tests.channels.whatsapp_driver import WhatsAppDriver


class TestWhatsApp(ChannelContract):
    driver = WhatsAppDriver
