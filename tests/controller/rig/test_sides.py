"""What is said when the targets can't be moved."""

import asyncio
import http.client
import ssl

import pytest

from controller.rig.sides import place_triangle
from controller.support.fault import Fault
from protocol.rig.rig_file import RigFile


def test_an_untrusted_certificate_is_not_taken_for_a_malformed_address(monkeypatch):
    def distrust(connection):
        error = ssl.SSLCertVerificationError(1, "certificate verify failed")  # which is a ValueError too
        error.verify_message = "self-signed certificate"
        raise error

    monkeypatch.setattr(http.client.HTTPSConnection, "connect", distrust)
    targets = {"x_mm": (100, 200), "y_mm": 320, "swap_url": "https://127.0.0.1/swap"}
    rig = RigFile(board={"port": "none"}, axes={"travel_mm": (300, 300)}, camera={"source": "none"}, targets=targets)
    with pytest.raises(Fault, match=r"its certificate isn't trusted \(self-signed certificate\)"):
        asyncio.run(place_triangle(rig, console=None, side="left"))
