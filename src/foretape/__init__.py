"""Neural analysis of market series. Each public name loads on first use, so importing this is quick."""

import sys
from types import ModuleType

from foretape.core.version import __version__ as __version__
lazy from foretape.anomaly.autoencoder import Autoencoder
lazy from foretape.anomaly.baselines import PCA, ZScore
lazy from foretape.anomaly.detector import Detector
lazy from foretape.anomaly.finding import Anomalies, find_anomalies
lazy from foretape.audit.inspection import Audit, audit
lazy from foretape.backtest.backtesting import backtest
lazy from foretape.backtest.results import Backtest
lazy from foretape.backtest.tuning.search import Tuning, tune
lazy from foretape.classify.classifier import Classifier
lazy from foretape.classify.fitted import FittedClassifier
lazy from foretape.core.errors import InputError
lazy from foretape.core.modelfile import load
lazy from foretape.core.summary import Summary
lazy from foretape.data.reprints import simulate_reprints
lazy from foretape.data.simulated import simulate_market
lazy from foretape.event_study.expiries import option_expiries
lazy from foretape.event_study.study import EventResponse, event_response
lazy from foretape.event_study.what_if import what_if
lazy from foretape.features.computing import Features, compute
lazy from foretape.features.functions.user_functions import register
lazy from foretape.features.sets import feature_set
lazy from foretape.forecast.baselines import GARCH, HAR, Linear, Naive, Seasonal
lazy from foretape.forecast.catalogue import register_model
lazy from foretape.forecast.ensemble import Auto
lazy from foretape.forecast.fits import Fits
lazy from foretape.forecast.model import Forecaster, Model
lazy from foretape.forecast.networks import LSTM, Dense, Network, WaveNet
lazy from foretape.forecast.paths.joint import Paths
lazy from foretape.forecast.predictor import Predictor, as_bands
lazy from foretape.forecast.pretrained.model import Pretrained
lazy from foretape.forecast.pretrained.net import PretrainedNet
lazy from foretape.forecast.pretrained.training import pretrain
lazy from foretape.forecast.regression import fit_regression
lazy from foretape.forecast.regressors import Regressor
lazy from foretape.forecast.smoothing import Smoothing
lazy from foretape.inputs.input import Input
lazy from foretape.inputs.training_set import TrainingSet
lazy from foretape.io.batches import read_batches
lazy from foretape.io.checking import Check, check
lazy from foretape.io.events import read_events
lazy from foretape.io.joining import join
lazy from foretape.io.reading import read
lazy from foretape.io.samples import demo_bars
lazy from foretape.nets.encoders import Encoder
lazy from foretape.nets.settings import Training
lazy from foretape.ranking.result import Ranking
lazy from foretape.ranking.sorting import rank
lazy from foretape.report.showing import plot, to_html, write_page
lazy from foretape.report.survey import Survey, survey
lazy from foretape.risk.assessing import risk
lazy from foretape.risk.portfolio import Portfolio, RiskModel
lazy from foretape.risk.result import Risk
lazy from foretape.trading.classifying import Classification, classify
lazy from foretape.trading.columns import walk_forward
lazy from foretape.trading.result import TradingTest
lazy from foretape.trading.testing import trade
lazy from foretape.trend.model import Trend, TrendDetector, detect_trend
lazy from foretape.trend.network import TrendNet
lazy from foretape.trend.training import train_trend

__all__ = [
    "GARCH",
    "HAR",
    "LSTM",
    "PCA",
    "Anomalies",
    "Audit",
    "Auto",
    "Autoencoder",
    "Backtest",
    "Check",
    "Classification",
    "Classifier",
    "Dense",
    "Detector",
    "Encoder",
    "EventResponse",
    "Features",
    "Fits",
    "FittedClassifier",
    "Forecaster",
    "Input",
    "InputError",
    "Linear",
    "Model",
    "Naive",
    "Network",
    "Paths",
    "Portfolio",
    "Predictor",
    "Pretrained",
    "PretrainedNet",
    "Ranking",
    "Regressor",
    "Risk",
    "RiskModel",
    "Seasonal",
    "Smoothing",
    "Summary",
    "Survey",
    "TradingTest",
    "Training",
    "TrainingSet",
    "Trend",
    "TrendDetector",
    "TrendNet",
    "Tuning",
    "WaveNet",
    "ZScore",
    "as_bands",
    "audit",
    "backtest",
    "check",
    "classify",
    "compute",
    "demo_bars",
    "detect_trend",
    "event_response",
    "feature_set",
    "find_anomalies",
    "fit_regression",
    "join",
    "load",
    "option_expiries",
    "plot",
    "pretrain",
    "rank",
    "read",
    "read_batches",
    "read_events",
    "register",
    "register_model",
    "risk",
    "simulate_market",
    "simulate_reprints",
    "survey",
    "to_html",
    "trade",
    "train_trend",
    "tune",
    "walk_forward",
    "what_if",
    "write_page",
]


class _Package(ModuleType):
    """Importing a folder binds its name here, which would hide a function of that name, such as `backtest`."""

    def __setattr__(self, name: str, value: object) -> None:
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return list(__all__)


sys.modules[__name__].__class__ = _Package
