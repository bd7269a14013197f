"""`python -m ice` is `ice`."""

from ice.cli import main

main()
