"""The repository that is being revived: its files, what they may name, and its sources."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tfresolve.inputs.readers import formats
from tfresolve.inputs.trust import Trust
from tfresolve.model.request import Request
from tfresolve.resolve import resolver
from tfresolve.revive.evidence.declared import Declared, name_direct_urls
from tfresolve.revive.evidence.gathered import Evidence
from tfresolve.revive.evidence.requirement_files import read_declared
from tfresolve.revive.evidence.side_scripts import with_main_task, without_side_frameworks
from tfresolve.revive.other_repositories import OtherRepositories
from tfresolve.revive.releases import Releases
from tfresolve.revive.tasks import TaskList
from tfresolve.revive.user_input import UserInput
from tfresolve.scan.facts import Repository
from tfresolve.tasks.scripts import files_reached
from tfresolve.workflows.builder import Builder
from tfresolve.workflows.session import Session


@dataclass(frozen=True)
class Checkout:
    session: Session
    user_input: UserInput
    repository: Repository
    paths: Sequence[str]
    """The files and folders to revive. None stands for all."""
    tasks: TaskList
    allows_git: bool = False

    @cached_property
    def reached(self) -> set[str]:
        """The files that the main task needs. The user who names paths asks for all of them."""
        return files_reached(() if self.paths else self.tasks.up_to_main, self.repository)

    @cached_property
    def other_repositories(self) -> OtherRepositories:
        file = self.user_input.file.file
        text = file.text if file.location.is_file() else ""
        return OtherRepositories(self.repository, self.allows_git, text)

    @cached_property
    def trust(self) -> Trust:
        """What the repository's files may name. The user's part of `tfresolve.toml` is one."""
        config = self.user_input.config
        assert config.trust
        trust = replace(config.trust, allow_env=self.session.allow_env or ())
        formats.read(replace(config, trust=trust))
        return trust

    @property
    def named_files(self) -> list[str]:
        """The requirement files of `-f`, now or in the run before."""
        earlier = self.user_input.file.record.get("named", [])
        remaining = [name for name in earlier if (self.session.project / name).is_file()]
        return list(self.user_input.typed.files) or remaining

    @cached_property
    def declared(self) -> Declared:
        return read_declared(self.repository, self.named_files, self.user_input.options, self.trust)

    @property
    def logins(self) -> tuple[str, ...]:
        return (*self.declared.logins, *self.user_input.logins)

    @cached_property
    def evidence(self) -> Evidence:
        """This is the first to need the network, which a lock that is up to date never does."""
        session, options, declared = self.session, self.user_input.options, self.declared
        request = Request().with_options(
            replace(options, pip=(), conda=()),
            channels=options.channels or Request.channels,
            extra_indexes=(*options.extra_indexes, *declared.extra_indexes),
            find_links=(*options.find_links, *declared.find_links),
        )
        settings = replace(session.network.settings("", self.logins), project_dir=session.project)
        sources = session.sources(settings, request)
        resolver.prefetch_channels(request, sources)
        if session.allow_build:
            sources.metadata.build = Builder(sources, session).of_sdist
        releases = Releases(sources, request)
        name_direct_urls(declared, releases)
        self.other_repositories.lock_into(declared, sources)
        facts = (declared, self.user_input.asked, releases, [*self.tasks.tasks.values()])
        if not self.tasks.is_main_stated or self.paths:
            return Evidence(self.repository, *facts, self.reached)
        repository = with_main_task(self.repository, self.tasks.tasks[self.tasks.main])
        return without_side_frameworks(Evidence(repository, *facts, self.reached))
