SEEN = {}


def note(**facts):
    SEEN.update(facts)
