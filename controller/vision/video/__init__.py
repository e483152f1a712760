"""Pictures from devices, streams and files. `Camera` picks the reader, and runs it in a thread."""

import os

import cv2

from protocol.system.devices import set_for_ffmpeg

# The libraries' own complaints would bury our one line, and they quote a stream's URL with its password.
if "OPENCV_FFMPEG_LOGLEVEL" not in os.environ:
    set_for_ffmpeg("OPENCV_FFMPEG_LOGLEVEL", "-8")
if "OPENCV_LOG_LEVEL" not in os.environ:
    # The variable would come too late, since OpenCV reads it as it loads. The function has moved between versions.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
