"""How a long job tells its caller where it is."""


class Progress:
    """Says nothing; a subclass may. Methods may be called from any thread."""

    def stage(self, text: str) -> None:
        """The job has moved on to this."""

    def download(self, name: str, done: int, total: int | None) -> None:
        """This many bytes of a file have arrived."""

    def note(self, text: str) -> None:
        """Something that is good to know."""

    def warn(self, text: str) -> None:
        """Something that may go wrong later."""


SILENT = Progress()
