from .computing import Features as Features
from .computing import compute as compute
from .sets import feature_set as feature_set
from .user_functions import register as register
