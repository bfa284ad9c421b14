"""Closures that nobody knew ahead. `exchange_calendars` lists them among the holidays that were published."""

from importlib import import_module

import numpy as np

from foretape.core.arrays import Array
from foretape.data.calendar.exchange_rules import listed_days

# These publish their holidays by rule, so that whatever else closed them was a storm, an attack or a funeral.
RULED_ALONE = ("XNYS", "XCBF", "CMES", "IEPA", "XTSE", "XDUB")
# Single days, and stretches as first/last.
SURPRISES = {
    "ASEX": "2015-06-29/2015-07-31",  # capital controls
    "XASX": "2022-09-22",  # mourning
    "XBDA": "2022-09-19",  # mourning
    "XBKK": "2006-09-20",  # a coup
    "XBOM": "2005-07-28 2008-11-27",  # a flood, an attack
    "XBUE": "2002-01-07/2002-01-16 2002-04-22/2002-04-26",  # bank closures
    "XHKG": (  # storms, and the crash of 1987
        "1970-07-16 1970-09-14 1971-07-22 1973-07-17 1975-10-14 1978-07-26/1978-07-27 1979-08-02 1980-05-21 1980-07-22 "
        "1981-07-06/1981-07-07 1983-09-09 1985-06-24 1987-10-20/1987-10-23 1992-07-22 1993-09-17 1999-09-16 2001-07-06 "
        "2001-07-25 2008-08-06 2008-08-22 2011-09-29 2013-08-14 2016-08-02 2016-10-21 2017-08-23 2020-10-13 2021-10-13 "
        "2023-07-17 2023-09-01 2023-09-08 2024-09-06"
    ),
    "XIDX": "2008-10-09/2008-10-10",  # a crash
    "XIST": "2003-11-21 2004-01-23 2023-02-08/2023-02-14",  # an attack, snow, an earthquake
    "XLJU": "2023-08-14",  # a flood
    "XLON": "2022-09-19",  # mourning
    "XMOS": "2008-09-18 2008-10-10 2008-10-27",  # a crash
    "XNZE": "2022-09-26",  # mourning
    "XPHS": "2011-09-27 2012-08-07 2013-08-19/2013-08-20 2014-07-16 2014-09-19 2014-12-08 2017-09-12",  # storms
    "XPRA": "2002-08-14",  # a flood
    "XSHG": "2020-01-31",  # an epidemic
    "XTKS": "2020-10-01",  # a system failure
    "XWAR": "2005-04-08",  # mourning
}


def were_published(exchange: str, days: Array) -> Array:
    """Which of the closures that the package lists by date, and not by rule, were known ahead."""
    is_published = np.full(len(days), exchange not in RULED_ALONE)
    for stretch in SURPRISES.get(exchange, "").split():
        ends = listed_days(stretch.split("/"))
        is_published &= (days < ends[0]) | (days > ends[-1])
    if exchange == "XTAI":  # its typhoons have a list of their own, which grows most years
        is_published &= ~np.isin(days, listed_days(import_module("exchange_calendars.exchange_calendar_xtai").typhoons))
    return is_published
