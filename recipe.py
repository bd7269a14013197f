"""Answer a question by dispatch: ./run recipe.py --question "What is sqrt(2^8)?" """

import sys
from importlib.metadata import distributions

if not any(distributions(name="ice-recipes")):
    sys.exit('ICE Recipes is not set up in this Python. Use: ./run recipe.py --question "..."')

from ice.cli import main

main(["ask", *sys.argv[1:]])
