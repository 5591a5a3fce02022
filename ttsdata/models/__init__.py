"""Load and run networks: recognisers, aligners and speaker encoders.

Import from the modules: `comparison` and `names` need no torch.
"""
