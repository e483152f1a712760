"""The words that help texts and the rig file's comments borrow from this drive. `--help` imports this module."""

GRBL_WORDING = {
    "drive": "Grbl",
    "boards": "Grbl, grblHAL or FluidNC",
    "homing": "$H",
    "example_setting": "$110=5000",
}
