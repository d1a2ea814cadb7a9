"""Lock conda and pip environments in which TensorFlow runs, and prove it."""
