"""Real Piper takes, damaged in known ways."""
