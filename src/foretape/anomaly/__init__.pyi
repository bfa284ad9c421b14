from .autoencoder import Autoencoder as Autoencoder
from .baselines import PCA as PCA
from .baselines import ZScore as ZScore
from .detector import Detector as Detector
from .finding import Anomalies as Anomalies
from .finding import find_anomalies as find_anomalies
