"""Different package names that install the same module, so that only one may be locked."""

from collections.abc import Collection, Mapping

from packaging.utils import canonicalize_name

from tfresolve.knowledge import cleanup, frameworks, names


def canonical(name: str) -> str:
    """Return one name for all that mean the same package, on conda or on PyPI."""
    name = canonicalize_name(names.requested_pypi_name(name.lower()) or name)
    return family_of(cleanup.real_name(name) or name)[0]


def family_of(name: str) -> tuple[str, ...]:
    """Return every distribution that installs the same module as this one, the usual one first."""
    if framework := frameworks.framework_of(name):
        return framework.distributions
    return tuple(_features_in_family(name)) or (name,)


def variants_of(name: str) -> tuple[str, ...]:
    """Like `family_of`, but for a framework, whose build the resolver chooses by itself."""
    return (name,) if frameworks.framework_of(name) else family_of(name)


def fullest(variants: Collection[str]) -> str:
    """Return the smallest member of their family that has all the features that they have."""
    family = _features_in_family(next(iter(variants)))
    wanted = {feature for variant in variants for feature in family[variant]}
    return next(name for name, features in family.items() if wanted <= set(features))


def _features_in_family(name: str) -> Mapping[str, tuple[str, ...]]:
    return next((family for family in cleanup.rules().families.values() if name in family), {})
