"""Sending any robot's messages to a broker or a recording, and hearing a Stop."""
