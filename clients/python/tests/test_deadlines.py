from unittest.mock import AsyncMock, Mock

import pytest

import berth
from berth._protocol.connection import Connection
from berth._protocol.timing import Deadline


# A real server's reset only seldom beats the client's own timer, so here it is made to.
@pytest.mark.parametrize(("timeout", "code"), [(1e-9, "DEADLINE_EXCEEDED"), (60, "CANCELLED"), (None, "CANCELLED")])
async def test_a_reset_is_a_timeout_only_once_the_time_is_up(timeout, code):
    reset = AsyncMock(side_effect=berth.Error("Received RST_STREAM with error code 8", code="CANCELLED"))
    runtime = Mock(call=reset, open=Mock(return_value=Mock(receive=reset)))
    connection = Connection(runtime, ["127.0.0.1:7420"], "", "", 0, None)
    stream = await connection.open(Mock(), None, Deadline(timeout))
    for call in stream.receive, lambda: connection.attempt(Mock(), None, Deadline(timeout)):
        with pytest.raises(berth.Error) as failure:
            await call()
        assert failure.value.code == code
