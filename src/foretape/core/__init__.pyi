from .errors import InputError as InputError
from .modelfile import load as load
