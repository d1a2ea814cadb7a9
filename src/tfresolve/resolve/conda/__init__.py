"""Choose the conda packages: Python, CUDA, and what the request asks of conda."""
