"""Dataset, sampler, collators, batch and data modules."""
