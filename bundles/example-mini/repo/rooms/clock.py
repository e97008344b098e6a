"""Times of day, as minutes after midnight."""


def parse(text):
    hours, minutes = (int(part) for part in text.split(":"))
    if not (0 <= hours < 24 and 0 <= minutes < 60):
        raise ValueError(f"not a time of day: {text}")
    return hours * 60 + minutes


def show(minutes):
    return f"{minutes // 60:02}:{minutes % 60:02}"
