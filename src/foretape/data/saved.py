"""What a model file may hold from this package."""

from foretape.data.calendar import Calendar
from foretape.data.clock import Clock
from foretape.data.timeline import Timeline

SAVED = {"calendar": Calendar, "clock": Clock, "timeline": Timeline}
