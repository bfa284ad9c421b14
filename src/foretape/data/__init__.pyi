from .events import read_events as read_events
from .reading import read as read
from .reprints import simulate_reprints as simulate_reprints
from .samples import demo_bars as demo_bars
from .simulated import simulate_market as simulate_market
