"""The built-in simulator: a ray-cast camera on a differential-drive base, in a static mesh."""
