"""What a machine can run, and why its TensorFlow does or doesn't see the GPU."""
