"""Keeps random values out of the snapshot, where they would be the same in every job."""

import sys
from collections.abc import Callable
from typing import Any

from . import host

_ACTION = "generates a random value"
# Each draws one key on import that protects nothing in a job: the first authenticates other processes, and the second
# detects a change of its client's credential. Deferring would import these large packages again in every job.
_EXEMPT_MODULES = ("multiprocessing.process", "openai.lib.bedrock")
_DRAWING_METHODS = ("random", "getrandbits", "getstate")


def guard_function(generate: Callable[..., bytes]) -> Callable[..., bytes]:
    def generate_in_job(*arguments: Any, **options: Any) -> bytes:
        if host.is_taking_snapshot and sys._getframe(1).f_globals.get("__name__") in _EXEMPT_MODULES:
            return bytes(*arguments)
        host.require_job(_ACTION)
        return generate(*arguments, **options)

    # Like a built-in function, it is not bound when it is a class attribute.
    return staticmethod(generate_in_job)


def track_generators(module: Any) -> None:
    """Replaces `_random.Random`, the base class of every generator in `random` except `SystemRandom`.

    A job's first draw reseeds the generators that have no explicit seed, so a job without a draw pays nothing.
    """
    if not host.is_taking_snapshot:
        return
    native_class = module.Random
    unseeded_generators: dict[int, object] = {}

    class Random(native_class):  # type: ignore[misc, valid-type]
        def __init__(self, seed: object = None) -> None:
            self.seed(seed)

        def seed(self, seed: object = None) -> None:
            unseeded_generators.pop(id(self), None)
            if seed is None and host.is_taking_snapshot:
                unseeded_generators[id(self)] = self
                seed = 0
            native_class.seed(self, seed)

        def setstate(self, state: object) -> None:
            native_class.setstate(self, state)
            unseeded_generators.pop(id(self), None)

    def reseed_generators() -> None:
        while unseeded_generators:
            native_class.seed(unseeded_generators.popitem()[1])
        # Later draws call the native methods directly, unless the caller has kept a reference to a wrapper.
        for name in _DRAWING_METHODS:
            delattr(Random, name)
        if random := sys.modules.get("random"):
            for name in ("random", "getrandbits"):
                if generator := getattr(getattr(random, name), "__self__", None):
                    setattr(random, name, getattr(generator, name))

    def guard_method(draw: Callable[..., object]) -> Callable[..., object]:
        def draw_when_seeded(generator: object, *arguments: object) -> object:
            if id(generator) in unseeded_generators:
                host.require_job(_ACTION)
                reseed_generators()
            return draw(generator, *arguments)

        return draw_when_seeded

    for name in _DRAWING_METHODS:
        setattr(Random, name, guard_method(getattr(native_class, name)))
    module.Random = Random
