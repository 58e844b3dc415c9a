"""A compatibility matrix runner for PaddlePaddle save and load."""

__version__ = "0.1.0"
