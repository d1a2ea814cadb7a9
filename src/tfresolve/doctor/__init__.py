"""What a machine can run, and why its framework does or doesn't see the GPU."""
