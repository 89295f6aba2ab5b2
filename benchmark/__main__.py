"""`python -m benchmark` is the `benchmark` command."""

from benchmark.cli.main import main

main()
