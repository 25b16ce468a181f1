"""What every part runs on: errors, notes, kernels, threads, Dask, and files."""
