"""Speech recognisers: loading one, transcribing, aligning a text, and counting errors.

Import from the modules: `comparison` and `names` need no torch.
"""
