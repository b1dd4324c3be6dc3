"""The one ensemble mechanism, its input checks, and the named methods that are recipes for it."""
