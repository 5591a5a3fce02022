"""The data modules, and what only they need. Nothing else in `loading` knows Lightning."""
