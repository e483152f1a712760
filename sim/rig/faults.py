"""Ways for a virtual rig to go wrong."""

from sim.rig.codes import InputLetter

FAULTS = {
    "camera-stall": "the stream stays open, but no more frames come",
    "camera-freeze": "the last frame is sent over and over",
    "camera-unplug": "the stream closes",
    "port-vanish": "the serial port disappears",
    "port-deaf": "the board stops reading",
    "port-mute": "the board obeys, but stops answering",
    "garble": "replies lose characters",
    "reset": "the board reboots",
    "bumper": "a hard limit trips",
    "hold-button": "the hold button is pressed, and stays down",
    "door": "the door opens",
    "e-stop": "the emergency stop is pressed; on Grbl that is the reset input",
    "limit-switch": "the X switch reads as pressed",
    "homing": "homing finds no switch",
    "run-race": "jogs keep landing in the Run state, where a cancel is ignored",
}

# The inputs that can be pressed, with their letters in a status report.
INPUTS = {
    "hold-button": InputLetter.HOLD,
    "door": InputLetter.DOOR,
    "e-stop": InputLetter.EMERGENCY_STOP,
    "limit-switch": "X",
}
