"""`remember`, `recall` and `forget`. What a report means is in `model/memory/`."""
