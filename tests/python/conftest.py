from hypothesis import HealthCheck, settings

import weft

# Most examples compile a shader, which is slow on a software adapter.
settings.register_profile(
    "weft",
    max_examples=20 if weft.list_devices()[0].kind == "software" else 100,
    deadline=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("weft")
