"""The order of an epoch's batches, from the clips' lengths alone."""
