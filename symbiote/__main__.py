"""`python -m symbiote` is the `symbiote` command."""

from symbiote.cli import main

main()
