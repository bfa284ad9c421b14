"""The kernel of the session's average price."""

import numpy as np

from foretape.core.arrays import Array, kernel

SUNDAY, FRIDAY = 3, 1  # of days after the epoch, modulo 7
EARLIEST_EVENING, USUAL_EVENINGS = 14, (17, 18)  # hours at which a week may open on Sunday
WEEKEND = 30  # hours


@kernel
def session_average(price: Array, volume: Array, hours: Array, state: Array) -> Array:
    """`hours` count from the epoch on the wall clock. Where a week opens on Sunday evening, its days do too."""
    out = np.empty(len(price))
    last, eve, session, worth, total = state[0], state[1], state[2], state[3], state[4]
    for row in range(len(price)):
        day, hour = divmod(hours[row], 24)
        if day % 7 == SUNDAY:
            opens_the_week = hours[row] - last >= WEEKEND or (np.isnan(last) and hour in USUAL_EVENINGS)
            if hour < EARLIEST_EVENING:
                eve = 0.0
            elif opens_the_week and 24 - hour >= eve - 1:  # the clocks move it by an hour; a later trade is just late
                eve = 24 - hour
        today = day if day % 7 == FRIDAY else (hours[row] + eve) // 24
        if today != session:
            session, worth, total = today, 0.0, 0.0
        worth += price[row] * volume[row]
        total += volume[row]
        out[row] = worth / total if total > 0 else price[row]
        last = hours[row]
    state[0], state[1], state[2], state[3], state[4] = last, eve, session, worth, total
    return out
