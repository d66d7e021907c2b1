"""Each module here has a list, `SCENARIOS`.

All of them are imported to list the scenarios, and before the runtime is chosen. So a module
imports its libraries inside its methods.
"""
