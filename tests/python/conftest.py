import os

from hypothesis import settings

# Or Ray would start by itself, with its defaults, for a test that forgot to ask for a cluster.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"

settings.register_profile("tercel", derandomize=True, deadline=None, database=None)
settings.load_profile("tercel")
