"""How a long job tells its caller what it is doing."""


class Progress:
    """Receives reports and ignores them; subclass it. Methods may be called from any thread."""

    def stage(self, text: str) -> None:
        """The job has moved on to this stage."""

    def brief_stage(self, text: str) -> None:
        """Like `stage`, for one that is too short to deserve a line in a log."""
        self.stage(text)

    def download(self, name: str, done: int, total: int | None) -> None:
        """This many bytes of a file have arrived."""

    def note(self, text: str) -> None:
        """Something that is good to know."""

    def warn(self, text: str) -> None:
        """Something that may go wrong later."""


SILENT = Progress()
