"""Arrays in, arrays out: no files, network or database. docs/method.md walks through the modules in order."""
