"""Pictures from devices, streams and files. `Camera` picks the reader, and runs it in a thread."""

import os

import cv2

# The libraries' own complaints would bury our one line, and they quote a stream's URL with its password.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
if "OPENCV_LOG_LEVEL" not in os.environ:
    # The variable would come too late, since OpenCV reads it as it loads. The function has moved between versions.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
