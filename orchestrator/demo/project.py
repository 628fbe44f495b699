"""The small project that the demo's creature looks after, with two faults in it."""

FILES = {
    "tides.py": b'''\
def minutes(clock):
    """Minutes since midnight, from "HH:MM"."""
    hours, rest = clock.split(":")
    return int(hours) * 6 + int(rest)


def wait(now, tide):
    """Minutes until the tide."""
    return minutes(tide) - minutes(now)
''',
    "test_tides.py": b"""\
import unittest

from tides import minutes, wait


class Tides(unittest.TestCase):
    def test_minutes(self):
        self.assertEqual(minutes("02:30"), 150)

    def test_wait(self):
        self.assertEqual(wait("09:00", "10:15"), 75)

    def test_wait_past_midnight(self):
        self.assertEqual(wait("23:30", "00:10"), 40)
""",
}
