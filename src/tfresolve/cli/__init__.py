"""The commands. Only this layer looks at the host and at environment variables."""
