"""The languages that have a grammar of their own here, each a subclass of `Locale`."""
