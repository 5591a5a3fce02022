"""From the bytes of a manifest, or the records of a program, to rows."""
