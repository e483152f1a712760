"""Moving the gantry. `drive.py` is the seam, and `catalogue.py` is the only module that names a kind of drive."""
