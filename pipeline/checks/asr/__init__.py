"""Speech recognisers. Only `choice` and `transcriber` can be imported without torch."""
