"""The work behind each command, joined up from the layers below."""
