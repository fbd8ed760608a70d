"""The GPU benchmark. `pack` puts it into a folder with the compiler, and `run` runs it."""
