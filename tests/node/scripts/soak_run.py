"""100,000 samples on the whole firmware. It asks the test for each fault, and waits for it."""

import gc
import os
import random

import fake_board
import fake_buses
from fake_board import Done, real_time, time

EVENTS = {
    5000: "kill",
    5200: "start",
    10_000: "freeze",
    10_200: "thaw",
    99_000: "first model",
    99_500: "second model",
}
time.first_tick = fake_board.TICKS - 20_000_000
seen = 0
random.seed(0)


def awaits_reply(board):
    """Run ahead of the acks, but never so far that frames would go to flash."""
    node = board.node
    busy = not node.answered or node.download.wanted or len(node.outbox) > 5
    return busy or not board.link.online


def each_step(board):
    global seen
    seq = board.node.seq
    if seq == 100_020:  # by now the sink has the 100,000th
        raise Done
    if seq == seen:
        return
    seen = seq
    fake_buses.drive(random.randrange(12, 20), random.getrandbits(1))
    if seq % 250 == 0:
        gc.collect()
        print("heap", seq, gc.mem_alloc(), fake_board.sockets.opened, len(fake_board.resets))
    if seq in EVENTS:
        print("ask", EVENTS[seq])
        while EVENTS[seq] not in os.listdir():
            real_time.sleep_ms(10)
        time.hurry = EVENTS[seq] in ("kill", "freeze")
        if "model" in EVENTS[seq]:
            board.node.connected(board.clock.now())  # its health draws the offer at once


fake_board.awaits_reply = awaits_reply
fake_board.run_firmware(each_step)
