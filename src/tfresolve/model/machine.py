"""A real machine, as the command layer found it."""

from dataclasses import dataclass

from packaging.version import Version

from tfresolve.model.request import Hardware


@dataclass(frozen=True)
class Card:
    name: str
    compute_capability: str
    """Empty where the driver is too old to say and the name is unknown."""


@dataclass(frozen=True)
class Computer:
    platform: str
    cards: tuple[Card, ...] = ()
    """Those that CUDA_VISIBLE_DEVICES leaves."""
    driver: str = ""
    driver_fault: str = ""
    """Why a driver that is installed doesn't answer."""
    glibc: str = ""
    avx: bool = True
    wsl: bool = False

    @property
    def hardware(self) -> Hardware:
        """Of several cards, the oldest sets the limit."""
        known = [card for card in self.cards if card.compute_capability]
        card = min(known, key=lambda c: Version(c.compute_capability), default=Card("", ""))
        driver = self.driver if self.cards else ""
        return Hardware(driver, card.name, card.compute_capability, self.glibc, self.avx)
