"""A run's settings: their declarations, the presets, and how the layers combine."""

from hesm.config.layers import Config, combine
from hesm.config.recipe import Recipe
from hesm.config.settings import NetworkOptions, PlanOptions, Settings

__all__ = ["Config", "NetworkOptions", "PlanOptions", "Recipe", "Settings", "combine"]
