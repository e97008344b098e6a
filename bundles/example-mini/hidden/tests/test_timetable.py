import unittest

from rooms.timetable import busy_periods, free_periods

NESTED = [("09:00", "12:00"), ("10:00", "10:30")]


class BusyTest(unittest.TestCase):
    def test_separate_bookings_are_sorted(self):
        bookings = [("14:00", "15:00"), ("09:00", "10:00")]
        self.assertEqual(busy_periods(bookings), [("09:00", "10:00"), ("14:00", "15:00")])

    def test_touching_bookings_join(self):
        self.assertEqual(busy_periods([("09:00", "10:00"), ("10:00", "11:00")]), [("09:00", "11:00")])

    def test_booking_inside_another(self):
        self.assertEqual(busy_periods(NESTED), [("09:00", "12:00")])


class FreeTest(unittest.TestCase):
    def test_empty_day(self):
        self.assertEqual(free_periods([]), [("08:00", "18:00")])

    def test_taken_until_the_longer_booking_ends(self):
        self.assertEqual(free_periods(NESTED), [("08:00", "09:00"), ("12:00", "18:00")])
