"""LightningModules that train SpeechT5 on the batches, and what goes with them."""
