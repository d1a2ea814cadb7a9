"""What is known about TensorFlow: the tables in `constraints/`, as values."""
