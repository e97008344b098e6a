"""When a room is busy or free. A period is a pair of times, such as ("09:00", "10:30")."""

from rooms import clock


def busy_periods(bookings):
    """Joins bookings that overlap or touch, and returns the periods in order."""
    periods = []
    for start, end in sorted((clock.parse(a), clock.parse(b)) for a, b in bookings):
        if periods and start <= periods[-1][1]:
            periods[-1][1] = end
        else:
            periods.append([start, end])
    return [(clock.show(start), clock.show(end)) for start, end in periods]


def free_periods(bookings, opens="08:00", closes="18:00"):
    """The gaps between the busy periods, within the opening hours."""
    gaps = []
    free_from = opens
    for start, end in busy_periods(bookings) + [(closes, closes)]:
        if free_from < min(start, closes):
            gaps.append((free_from, min(start, closes)))
        free_from = max(free_from, end)
    return gaps
