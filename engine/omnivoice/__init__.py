"""OmniVoice: a bidirectional transformer that unmasks a fixed number of codec frames."""
