"""Keeping a compressed stream's old frames from passing as new. Each has to be decoded, so none can be skipped.

Timestamps would be the obvious guide, but many streams have none, or made-up ones.
"""

import time

from controller.vision.video.reader import Pictures, Trouble
from protocol.system import loops

SPELL_S = 0.2  # the pace is judged over this long
FASTEST_RATE = 60.0  # frames/s; some streams claim 90,000
CATCH_UP_S = 5.0  # after this long, a stream that still races is taken to be faster than it claims
BUSY_SHARE = 0.9  # of a core
BUSY_LIMIT_S = 2.0
TOO_HEAVY = "falls behind, since this computer can't decode it fast enough; lower its frame size or rate"


def without_backlog(pictures: Pictures, claimed_rate: float) -> Pictures:
    """Drop the pictures that piled up while the stream was opened, and give up on one that piles up for good."""
    racing_rate = 2 * min(claimed_rate, FASTEST_RATE)
    for picture in pictures:
        yield None
        if picture is not None:
            break
    began = loops.now()
    spell_began = began
    work_began = time.thread_time()
    count = 0  # in this spell
    busy_s = 0.0
    has_caught_up = False
    for picture in pictures:
        count += 1
        now = loops.now()
        spell_s = now - spell_began
        if spell_s >= SPELL_S:
            is_racing = count / spell_s > racing_rate and now - began < CATCH_UP_S
            # A reader that keeps up spends part of its time waiting for the next frame.
            is_busy = time.thread_time() - work_began > BUSY_SHARE * spell_s
            busy_s = busy_s + spell_s if is_busy and not is_racing else 0.0
            if busy_s > BUSY_LIMIT_S:
                raise Trouble(TOO_HEAVY)
            has_caught_up = has_caught_up or not (is_racing or is_busy)
            spell_began = now
            work_began = time.thread_time()
            count = 0
        yield picture if has_caught_up else None
