"""Neural analysis of market series. Each public name loads on first use, so importing this is quick."""

from typing import TYPE_CHECKING

from foretape.core.registry import public_names, public_object

__version__ = "0.1.0"

if TYPE_CHECKING:
    from foretape.anomaly import *  # noqa: F403
    from foretape.core import *  # noqa: F403
    from foretape.data import *  # noqa: F403
    from foretape.evaluate import *  # noqa: F403
    from foretape.evaluate.auditing import *  # noqa: F403
    from foretape.evaluate.responses import *  # noqa: F403
    from foretape.evaluate.trading import *  # noqa: F403
    from foretape.features import *  # noqa: F403
    from foretape.forecast import *  # noqa: F403
    from foretape.forecast.coding import *  # noqa: F403
    from foretape.nets import *  # noqa: F403
    from foretape.report import *  # noqa: F403
    from foretape.trend import *  # noqa: F403
else:
    __getattr__ = public_object
    __dir__ = public_names
