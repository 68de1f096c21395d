"""Speed, memory and disk figures. Run `python -m benchmarks --help`."""
