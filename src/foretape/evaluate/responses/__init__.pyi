from .expiries import option_expiries as option_expiries
from .study import EventResponse as EventResponse
from .study import event_response as event_response
from .supposing import what_if as what_if
