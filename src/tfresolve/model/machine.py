"""The machine that a lock is for, and what a lock needs of one."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Hardware:
    """The machine to solve for. What is left empty sets no limit."""

    driver: str = ""
    gpu_model: str = ""
    compute_capability: str = ""
    glibc: str = ""
    avx: bool = True

    def with_defaults(self, defaults: "Hardware") -> "Hardware":
        """Return this hardware, with the values of `defaults` wherever it sets no limit."""
        return replace(
            self if self.compute_capability else defaults,
            driver=self.driver or defaults.driver,
            glibc=self.glibc or defaults.glibc,
            avx=self.avx and defaults.avx,
        )


ANY_HARDWARE = Hardware()


@dataclass(frozen=True, kw_only=True)
class MachineNeeds:
    """The least that a machine must have to run a lock, besides a `system` CUDA."""

    driver: str = ""
    compute_capability: str = ""
    glibc: str = ""
    macos: str = ""
    avx: bool = False
