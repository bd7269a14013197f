"""ICE Recipes: compositional question answering, with every call recorded."""

__version__ = "0.1.0"
