"""From a speech corpus to padded, masked batches that SpeechT5 trains on."""
