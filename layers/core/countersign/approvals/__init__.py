"""The card from end to end: propose, rehearse, decide and apply. It knows nothing of models."""
