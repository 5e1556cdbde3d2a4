"""What every chat service must do, checked through the running daemon. It needs pytest.

class TestPigeon(ChannelContract):
    driver = PigeonDriver
"""

import pytest

pytest.register_assert_rewrite(f"{__name__}.cases", f"{__name__}.scene")

from symbiote.testing.channel_contract.cases import ChannelContract  # noqa: E402
from symbiote.testing.channel_driver import Driver  # noqa: E402

__all__ = ["ChannelContract", "Driver"]
