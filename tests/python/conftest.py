from hypothesis import settings

settings.register_profile("tercel", derandomize=True, deadline=None, database=None)
settings.load_profile("tercel")
