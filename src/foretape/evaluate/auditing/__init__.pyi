from .inspection import Audit as Audit
from .inspection import audit as audit
