"""Writing a store. `prepare` hands a corpus to the `StoreWriter`, which uses all the rest."""
