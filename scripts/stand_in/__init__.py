"""An engine with no model, for tests and benchmarks of everything around an engine. It makes no speech."""
