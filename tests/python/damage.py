"""Seeded damage to files."""


def damaged(data, dice):
    """With a byte or two changed, and now and then cut short. `dice` is a `random.Random`."""
    data = bytearray(data[: dice.randrange(len(data))] if dice.random() < 0.1 else data)
    for _ in range(dice.randint(1, 2) if data else 0):
        place = dice.randrange(len(data))
        if data[place]:  # a zero may be the high byte of a size, and a huge job is no error
            data[place] ^= dice.choice([1, 2, 4, 64, 128, 255])
    return bytes(data)
