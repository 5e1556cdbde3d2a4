from symbiote.testing import call
from symbiote.testing.channel_contract import ChannelContract
from tests.channels.matrix_driver import MatrixDriver


class TestMatrix(ChannelContract):
    driver = MatrixDriver

    def test_an_exclamation_mark_stands_for_the_slash_that_clients_keep(self, scene):
        scene.provoke("owner", "!new", "Started a new conversation")
        answer = scene.script(call("write", path="third.txt", content="x"))
        scene.provoke("owner", "!important: write it down", "start a command with !")
        assert scene.model.saw("!important: write it down")
        scene.provoke("owner", "!approve", answer)
        assert (scene.daemon.workspace / "third.txt").exists()
