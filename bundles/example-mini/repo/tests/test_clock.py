import unittest

from rooms import clock


class ClockTest(unittest.TestCase):
    def test_round_trip(self):
        self.assertEqual(clock.show(clock.parse("9:05")), "09:05")

    def test_refuses_an_hour_past_midnight(self):
        with self.assertRaises(ValueError):
            clock.parse("25:00")
