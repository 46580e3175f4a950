__version__ = "0.2.0"  # CMakeLists.txt and pyproject.toml read it here.
