"""The import paths that the ICE Primer's samples use, as thin modules over our recipes.

Samples use `import *` and count on what a module imports in turn, so none has an `__all__`.
"""
