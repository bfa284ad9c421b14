from .showing import plot as plot
from .showing import to_html as to_html
from .showing import write_page as write_page
