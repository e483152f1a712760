"""What the readers of every kind of source have in common."""

from collections.abc import Generator
from typing import TypeAlias

from cv2.typing import MatLike

# A reader yields grey or BGR images as they come, and None when there is nothing to use, which lets its caller
# close it. It returns when its source ends, and raises `Trouble` for anything else.
Pictures: TypeAlias = Generator[MatLike | None, None, None]

# The longest wait for a stream's first picture. x264 puts 250 frames between keyframes: 17 s at 15 frames/s.
KEYFRAME_WAIT_S = 20.0


class Trouble(Exception):
    """Why a camera gives no pictures. The message follows the camera's name, and never quotes its URL."""


class CannotOpen(Trouble):
    """A source that couldn't be opened at all."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"cannot be opened: {cause}")
