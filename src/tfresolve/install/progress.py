"""How a long job tells the command layer where it is."""


class Progress:
    """Says nothing. Methods may be called from any thread."""

    def stage(self, text: str) -> None:
        """The job has moved on to this."""

    def download(self, name: str, done: int, total: int | None) -> None:
        """This many bytes of a file have arrived."""
