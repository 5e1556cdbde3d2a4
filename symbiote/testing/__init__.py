"""A scripted model for tests, in process and as a loopback server."""

from symbiote.testing.model import ScriptedModel
from symbiote.testing.script import HANG, Say, Script, Seen, call
from symbiote.testing.server import ModelServer

__all__ = ["HANG", "ModelServer", "Say", "Script", "ScriptedModel", "Seen", "call"]
