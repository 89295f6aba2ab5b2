"""A command's context, its databases and input files, and its threads and processes."""
