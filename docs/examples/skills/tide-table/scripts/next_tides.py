#!/usr/bin/env python3
"""Prints the times of the four high waters after the given one."""

import sys

PERIOD_MINUTES = 12 * 60 + 25

hour, minute = map(int, sys.argv[1].split(":"))
for number in range(1, 5):
    later = (60 * hour + minute + number * PERIOD_MINUTES) % (24 * 60)
    print(f"{later // 60:02}:{later % 60:02}")
