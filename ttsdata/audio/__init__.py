"""Decode, resample, clean, log-mel. Import from the modules: only some need torch."""
