from symbiote.testing.channel_contract import ChannelContract
from symbiote.testing.slack_driver import SlackDriver


class TestSlack(ChannelContract):
    driver = SlackDriver
