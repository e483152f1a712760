"""Each kind of port, against the other end of a real one."""

import asyncio
from contextlib import closing

import pytest

from controller.motion.grbl.wire.port import SerialPort, SocketPort, ThreadedPort, open_port
from controller.support.fault import Fault
from protocol.rig.rig_file import BoardSettings
from protocol.system.loops import run_loop
from sim.rig.board.ports import SocketEnd, TerminalEnd
from tests.support.common import on_posix

KINDS = [
    pytest.param(SerialPort, TerminalEnd, marks=on_posix),
    pytest.param(ThreadedPort, TerminalEnd, marks=on_posix),
    (SocketPort, SocketEnd),
]


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.002)


@pytest.mark.parametrize(("port_type", "end_type"), KINDS)
def test_bytes_pass_unchanged_both_ways_until_the_board_vanishes(port_type, end_type):
    sent = bytes(range(256))

    async def converse():
        board, at_board, at_host, faults = end_type(), bytearray(), bytearray(), []
        with closing(port_type(BoardSettings(port=board.address))) as port:
            port.listen(at_host.extend, faults.append)
            port.write(sent[:100])
            port.write(sent[100:])
            await until(lambda: at_board.extend(board.read() or b"") or at_board == sent)
            board.write(sent)
            await until(lambda: at_host == sent)
            assert not faults
            board.close()
            await until(lambda: faults)
        assert str(faults[0]) == f"the port {board.address} vanished"

    run_loop(converse())


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("socket://127.0.0.1", "should be socket://HOST:PORT"),
        ("socket://127.0.0.1:99999", "should be socket://HOST:PORT"),
        ("socket://me:secret@127.0.0.1:23", "the port socket://127.0.0.1:23 should be"),
        ("closed", "cannot open the port socket://127.0.0.1"),
        ("COM199", "it doesn't exist"),
    ],
)
def test_a_port_that_will_not_open_says_why(address, cause):
    with closing(SocketEnd()) as board:
        settings = BoardSettings(port=board.address if address == "closed" else address)

    async def attempt():
        open_port(settings)

    with pytest.raises(Fault, match=cause):
        run_loop(attempt())
