"""One model, kept loaded behind OpenAI's speech API. Needs the `server` extra."""
