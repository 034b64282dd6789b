"""The entry point. The drivers are separate modules because Procrastinate warns about an app in `__main__`."""

from importlib import import_module

from measure import PEER_NAME, measure_drain

if __name__ == "__main__":
    measure_drain(import_module(f"{PEER_NAME}_driver").PEER)
