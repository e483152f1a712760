"""A two-wheeled robot on a serial port, which runs two_wheeler.ino."""

import time

import serial

PORT = "/dev/ttyUSB0"  # or "COM3"
TICK_HZ = 10

board = serial.serial_for_url(PORT, 115200, timeout=0.3)
time.sleep(2)  # opening the port restarts an Arduino


def read():
    board.write(b"?\n")
    return [1 - min(int(mm) / 400, 1) for mm in board.readline().split()]


def apply(outputs):
    left, right = (round(100 * output) for output in outputs)
    board.write(f"{left} {right}\n".encode())


def stop():
    board.write(b"0 0\n")
    board.flush()
