"""The live page of `controller look`: the camera, its grey levels, and what a genome makes of them."""
