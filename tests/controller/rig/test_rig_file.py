"""Writing a rig file."""

import tomllib

from controller.motion.catalogue import drive_wording
from protocol.rig.rig_file import RigFile, rig_file_text


def test_the_drives_words_fill_the_comments_and_leave_the_values_alone():
    source = "http://camera/{boards}/{"
    rig = RigFile(board={"port": "none"}, axes={"travel_mm": (300, 300)}, camera={"source": source})
    text = rig_file_text(rig, drive_wording())
    assert "# The port of the Grbl, grblHAL or FluidNC board: " in text
    assert "# Whether to find the position with $H. If not" in text
    assert tomllib.loads(text)["camera"]["source"] == source
